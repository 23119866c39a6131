// The lesion table: a row leads to its lesion, and the findings follow the rule's percentages as they are typed.
const STATUS_NAMES = {{ status_names | tojson }};
const lesionRows = all("#lesions tr");
const ruleInputs = all("#lesions input");
const appliedOf = (input) => Number(input.nextElementSibling.textContent);

// The same decision as Finding.status in findings/detection.py.
function statusOf({ onMri, overlap, sampled }, leastOverlap, leastSampled) {
  const matched = Number(overlap) >= leastOverlap;
  if (onMri === undefined) return matched ? "DETECTED" : "MISSED";
  if (matched) return "CONFIRMED";
  return Number(sampled) >= leastSampled ? "FALSE_POSITIVE" : "NOT_SAMPLED";
}

function changedRule() {
  const changed = ruleInputs.filter((input) => appliedOf(input) !== Number(input.defaultValue));
  return Object.fromEntries(changed.map((input) => [input.name, appliedOf(input)]));
}

function applyRule(input) {
  if (!input.validity.valid) return;
  input.nextElementSibling.textContent = input.value;
  for (const row of all("#lesions tr[data-overlap]")) {
    const badge = row.querySelector(".badge");
    badge.dataset.status = statusOf(row.dataset, ...ruleInputs.map(appliedOf));
    badge.textContent = STATUS_NAMES[badge.dataset.status];
  }
  byId("rule-changed").hidden = !Object.keys(changedRule()).length;
}

for (const input of ruleInputs) {
  input.addEventListener("input", () => applyRule(input));
  // The page must never state one rule and show another's findings.
  input.addEventListener("blur", () => (input.value = appliedOf(input)));
}

for (const row of lesionRows.filter((each) => each.dataset.level)) {
  row.addEventListener("click", () => {
    for (const other of lesionRows) other.classList.toggle("chosen", other === row);
    pointAt(row.dataset.level, ...row.dataset.place.split(" ").map(Number));
  });
  row.addEventListener("keydown", (event) => event.key === "Enter" && row.click());
}
