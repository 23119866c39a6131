// The lesion table: a row leads to its lesion, and the findings follow the overlap rule as it is typed.
const STATUS_NAMES = {{ status_names | tojson }};
const lesionRows = all("#lesions tbody tr");
const ruleInputs = all("#lesions input");

// The same decision as Finding.status in histology/detection.py.
function statusOf({ onMri, overlap, sampled }, leastOverlap, leastSampled) {
  const matched = Number(overlap) >= leastOverlap;
  if (onMri === undefined) return matched ? "DETECTED" : "MISSED";
  if (matched) return null;
  return Number(sampled) >= leastSampled ? "FALSE_POSITIVE" : "NOT_SAMPLED";
}

function applyRule() {
  for (const row of lesionRows) {
    const status = statusOf(row.dataset, ...ruleInputs.map((input) => input.valueAsNumber));
    const badge = row.querySelector(".badge");
    row.hidden = !status;
    badge.dataset.status = status;
    badge.textContent = STATUS_NAMES[status];
  }
}

for (const input of ruleInputs) {
  let applied = input.value;
  input.addEventListener("input", () => {
    if (!input.validity.valid) return;
    applied = input.nextElementSibling.textContent = input.value;
    applyRule();
  });
  // The page must never state one rule and show another's findings.
  input.addEventListener("blur", () => (input.value = applied));
}

for (const row of lesionRows) {
  row.addEventListener("click", () => {
    for (const other of lesionRows) other.classList.toggle("chosen", other === row);
    pointAt(row.dataset.slice, ...row.dataset.place.split(" ").map(Number));
    viewer.scrollIntoView({ block: "nearest" });
  });
  row.addEventListener("keydown", (event) => event.key === "Enter" && row.click());
}
