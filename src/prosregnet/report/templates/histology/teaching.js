// Teaching: the reader marks the MRI, and only then sees the pathology. Scored as findings/teaching.py does.
const SCORE_WORDING = {{ score_wording | tojson }};
const isBlind = () => document.documentElement.matches(".blind");

function setTeaching(on) {
  document.documentElement.classList.toggle("blind", on);
  byId("teaching").hidden = !on;
  byId("teach").setAttribute("aria-pressed", on);
  byId("score").textContent = "";
  for (const each of all(".marks, .your-answer")) each.replaceChildren();
  for (const link of all("#patients a")) link.hash = link.hash.replace(/&teach$/, "") + (on ? "&teach" : "");
  history.replaceState(null, "", on ? "#teach" : location.href.split("#")[0]);
  // The level that the page opens on, and where it looks, would give the largest focus away.
  const withSections = levels.filter((level) => !level.matches(".empty"));
  if (on) showLevel(withSections[withSections.length >> 1].dataset.level);
  enlarge(null);
  fit();
}

viewer.addEventListener("tapped", ({ detail: { x, y, reachMm } }) => {
  if (!isBlind()) return;
  crosshair = null;
  const marks = current.querySelector(".marks");
  const near = [...marks.children].find(({ cx, cy }) => Math.hypot(cx.baseVal.value - x, cy.baseVal.value - y) < reachMm);
  if (near) near.remove();
  else marks.insertAdjacentHTML("beforeend", `<circle class="line pick" cx="${x}" cy="${y}" r="1.2"/>`);
});

function reveal() {
  const canvas = document.createElement("canvas").getContext("2d"); // A path on a hidden level cannot test a point itself.
  const found = new Set();
  const score = { benign: 0, unknown: 0 };
  for (const level of levels) {
    for (const { cx, cy } of all(".marks circle", level)) {
      const holds = (path) => canvas.isPointInPath(new Path2D(path.getAttribute("d")), cx.baseVal.value, cy.baseVal.value, "evenodd");
      const hits = all("[data-target]", level).filter(holds);
      for (const hit of hits) found.add(hit.dataset.target);
      if (!hits.length) score[holds(level.querySelector(".benign")) ? "benign" : "unknown"] += 1;
    }
  }
  const foci = all("#lesions .counted tr:not([data-on-mri])");
  const significant = foci.filter((row) => row.matches("[data-significant]"));
  for (const row of foci) row.querySelector(".your-answer").textContent = found.has(row.dataset.id) ? "· you found it" : "· you missed it";
  Object.assign(score, {
    found: found.size,
    foci: foci.length,
    significant: significant.length,
    significant_found: significant.filter((row) => found.has(row.dataset.id)).length,
  });
  byId("score").textContent = SCORE_WORDING.replace(/\{(\w+)\}/g, (_, key) => score[key]);
  document.documentElement.classList.remove("blind");
  enlarge(null);
}

byId("teach").addEventListener("click", () => setTeaching(byId("teaching").hidden));
byId("again").addEventListener("click", () => setTeaching(true));
byId("reveal").addEventListener("click", reveal);
if (isBlind()) setTeaching(true);
