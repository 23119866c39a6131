// Verdicts and notes. The browser keeps what differs from the result; results/verdict_file.py takes the saved file in.
const SAVED = {{ saved | tojson }};
const DRAFT_KEY = `prosregnet-verdicts ${SAVED.registration}`;
const REVIEWER_KEY = "prosregnet-reviewer";
const FIELDS = ["verdict", "side", "note"];
const [caseNote, reviewer] = ["case-note", "reviewer"].map(byId);
const judged = structuredClone(SAVED.sections);

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("no-storage").hidden = false;
  }
}

const isChanged = (id) => FIELDS.some((field) => judged[id][field] !== SAVED.sections[id][field]);

function changes() {
  const entry = (id) => [id, { was: SAVED.sections[id], now: { ...judged[id], reviewer: reviewer.value.trim() } }];
  return {
    kind: "prosregnet-verdicts",
    case: SAVED.case,
    registration: SAVED.registration,
    sections: Object.fromEntries(Object.keys(judged).filter(isChanged).map(entry)),
    note: caseNote.value === SAVED.note ? null : [SAVED.note, caseNote.value],
    rule: changedRule(),
  };
}

// Where the result has moved on since a draft, the result's verdict stands. A note that it lacks is kept.
const noteAfter = (saved, was, now) => (saved === was ? now : now === was || saved.includes(now) ? saved : `${saved}\n${now}`.trim());

function restore(draft) {
  for (const [id, { was, now }] of Object.entries(draft.sections)) {
    for (const field of ["verdict", "side"]) if (judged[id][field] === was[field]) judged[id][field] = now[field];
    judged[id].note = noteAfter(judged[id].note, was.note, now.note);
  }
  if (draft.note) caseNote.value = noteAfter(SAVED.note, ...draft.note);
  for (const input of ruleInputs.filter((each) => each.name in draft.rule && draft.ruleWas[each.name] === each.defaultValue)) {
    input.value = draft.rule[input.name];
    applyRule(input);
  }
}

function showVerdicts() {
  for (const part of all(".judging")) {
    const verdict = judged[part.dataset.section];
    for (const button of all("button", part)) button.setAttribute("aria-pressed", verdict[button.name] === button.value);
  }
  for (const tab of all("#controls nav button")) {
    tab.classList.toggle("drafted", all(`.judging[data-level="${tab.dataset.level}"]`).some((part) => isChanged(part.dataset.section)));
  }
  for (const note of all("[data-note-of]")) note.textContent = judged[note.dataset.noteOf].note;
  byId("notes").hidden = !(byId("notes").lastElementChild.textContent = caseNote.value);
  const { sections, note, rule } = changes();
  byId("save").disabled = byId("unsaved").hidden = !(note || Object.keys({ ...sections, ...rule }).length);
}

function keep() {
  showVerdicts();
  const ruleWas = Object.fromEntries(ruleInputs.map((input) => [input.name, input.defaultValue]));
  withStorage((storage) => {
    storage.setItem(REVIEWER_KEY, reviewer.value);
    if (byId("save").disabled) storage.removeItem(DRAFT_KEY);
    else storage.setItem(DRAFT_KEY, JSON.stringify({ ...changes(), ruleWas }));
  });
}

caseNote.value = SAVED.note;
reviewer.value = withStorage((storage) => storage.getItem(REVIEWER_KEY)) ?? "";
const draft = withStorage((storage) => JSON.parse(storage.getItem(DRAFT_KEY)));
if (draft) restore(draft);
for (const part of all(".judging")) {
  const [verdict, note] = [judged[part.dataset.section], part.querySelector("textarea")];
  note.value = verdict.note;
  note.addEventListener("input", () => (verdict.note = note.value));
  for (const button of all("button", part)) {
    button.addEventListener("click", () => {
      verdict[button.name] = verdict[button.name] === button.value ? null : button.value;
      // A section on the wrong side cannot be accepted.
      if (verdict.side === "wrong" && verdict.verdict === "accepted") verdict[button.name === "side" ? "verdict" : "side"] = null;
      keep();
    });
  }
}
byId("desk").addEventListener("input", keep);
byId("save").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(changes(), null, 1)], { type: "application/json" }));
  link.download = SAVED.file;
  link.click();
});
keep();
