// The levels are all in the page already. This shows one at a time and keeps its views in step.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const [viewer, blend, seriesChoice] = ["viewer", "blend", "series"].map(byId);
const levels = all(".level");
const [homeLeft, homeTop, homeWidth, homeHeight] = viewer.dataset.box.split(" ").map(Number);
const HOME = Object.freeze({ x: homeLeft + homeWidth / 2, y: homeTop + homeHeight / 2, zoom: 1 });
const MOST_ZOOM = homeWidth / 3;
const SCALE_BARS_MM = [20, 10, 5, 2, 1, 0.5, 0.2];

let current = levels[0];
let camera = HOME;
let crosshair = null;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const isShown = (element) => element.offsetParent !== null;
const pixelsPerMm = (view) => camera.zoom * Math.min(view.clientWidth / homeWidth, view.clientHeight / homeHeight);

function aim(root, { x, y, zoom }) {
  const [width, height] = [homeWidth / zoom, homeHeight / zoom];
  viewer.style.setProperty("--zoom", zoom);
  for (const svg of all("svg.plane", root)) svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
}

function setScaleBar(view, lengthMm, width) {
  const bar = view.querySelector(".scale");
  bar.textContent = `${lengthMm} mm`;
  bar.style.width = width;
}

function draw() {
  aim(current, camera);
  const barMm = SCALE_BARS_MM.find((length) => length <= homeWidth / camera.zoom / 4);
  for (const view of all(".view", current)) {
    const scale = pixelsPerMm(view);
    setScaleBar(view, barMm, `${barMm * scale}px`);
    const mark = view.querySelector(".crosshair");
    mark.hidden = !crosshair;
    if (!crosshair) continue;
    mark.style.left = `calc(50% + ${(crosshair.x - camera.x) * scale}px)`;
    mark.style.top = `calc(50% + ${(crosshair.y - camera.y) * scale}px)`;
  }
}

// As many columns as make the gland largest.
function arrange() {
  const grid = current.querySelector(".views");
  const count = [...grid.children].filter(isShown).length;
  const scaleWith = (columns) => Math.min(grid.clientWidth / columns / homeWidth, grid.clientHeight / Math.ceil(count / columns) / homeHeight);
  viewer.style.setProperty("--columns", [1, 2, 3, 4].slice(0, count).reduce((best, each) => (scaleWith(each) > scaleWith(best) ? each : best), 1));
  draw();
}

function showLevel(number) {
  current = levels[number];
  for (const each of all(".level, .judging, .band")) each.classList.toggle("current", each.dataset.level === current.dataset.level);
  for (const tab of all("#controls nav button")) tab.setAttribute("aria-pressed", tab.dataset.level === current.dataset.level);
  if (!current.querySelector(".enlarged")) viewer.classList.remove("enlarging");
  arrange();
}

function step(count) {
  const tabs = all("#controls nav button").filter(isShown);
  tabs[tabs.findIndex((tab) => tab.dataset.level === current.dataset.level) + count]?.click();
}

// The middle of the view stays over the gland's box, so that no gesture can lose the picture.
function moveCamera({ x, y, zoom }) {
  camera = { x: clamp(x, homeLeft, homeLeft + homeWidth), y: clamp(y, homeTop, homeTop + homeHeight), zoom };
  draw();
}

function zoomBy(factor, about = camera) {
  const zoom = clamp(camera.zoom * factor, 1, MOST_ZOOM);
  const ratio = camera.zoom / zoom;
  moveCamera(zoom === 1 ? HOME : { x: about.x + (camera.x - about.x) * ratio, y: about.y + (camera.y - about.y) * ratio, zoom });
}

function pointAt(number, x, y, lengthMm) {
  crosshair = { x, y };
  const zoom = Math.min(homeHeight / (2.5 * lengthMm), 1.6);
  camera = zoom > 1 ? { x, y, zoom } : HOME;
  showLevel(number);
}

function fit() {
  [camera, crosshair] = [HOME, null];
  draw();
}

function setBlend(percent) {
  blend.value = percent;
  viewer.style.setProperty("--blend", blend.value / 100);
}

function enlarge(view) {
  const position = view ? all(".view", current).indexOf(view) : -1;
  const enlarging = viewer.classList.toggle("enlarging", position >= 0 && !viewer.matches(".enlarging"));
  for (const level of levels) {
    all(".view", level).forEach((each, index) => each.classList.toggle("enlarged", enlarging && index === position));
  }
  arrange();
}

function showSeries() {
  for (const view of all("[data-series]")) view.classList.toggle("other-series", view.dataset.series !== seriesChoice.value);
  enlarge(null);
}

for (const tab of all("#controls nav button, .band")) tab.addEventListener("click", () => showLevel(tab.dataset.level));
for (const button of all(".enlarge")) button.addEventListener("click", () => enlarge(button.parentNode));
for (const button of all("[data-toggle]")) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", viewer.classList.toggle(`show-${button.dataset.toggle}`));
    byId("blend-name").textContent = viewer.matches(".show-swipe") ? "Divider" : "Opacity";
  });
}
for (const box of all("input[data-layer]")) {
  box.addEventListener("change", () => {
    for (const group of all(`g[data-layer="${box.dataset.layer}"]`)) group.setAttribute("display", box.checked ? "inline" : "none");
  });
}
byId("reset").addEventListener("click", fit);
byId("zoom-in").addEventListener("click", () => zoomBy(1.4, crosshair ?? camera));
byId("zoom-out").addEventListener("click", () => zoomBy(1 / 1.4, crosshair ?? camera));
blend.addEventListener("input", () => setBlend(blend.value));
byId("light").addEventListener("input", ({ target }) => {
  for (const channel of all("#gamma [type]")) channel.setAttribute("exponent", 3 ** (-target.value / 100));
  viewer.classList.toggle("lit", target.value !== "0");
});
seriesChoice?.addEventListener("change", showSeries);
// A slider that kept the focus after a drag would take the arrow keys from the levels.
for (const slider of all("input[type=range]")) slider.addEventListener("pointerup", () => slider.blur());

const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  "=": () => byId("zoom-in").click(),
  "[": () => setBlend(Number(blend.value) - 10),
  "]": () => setBlend(Number(blend.value) + 10),
  ...Object.fromEntries(all("[data-key]").map((control) => [control.dataset.key, () => control.click()])),
};
// A control keeps only the keys that it has a use for.
function keepsKey(control, key) {
  if (control.matches("textarea, [type=text]")) return true;
  return control.matches("[type=number]") ? /^\d$/.test(key) : control.matches("[type=range]") && key.startsWith("Arrow");
}
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" || (key === "Enter" && target.matches("input"))) return target.blur();
  const action = KEYS[key.toLowerCase()];
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!action || shortcut || keepsKey(target, key)) return;
  event.preventDefault();
  if (target.matches("select, input")) target.blur();
  action();
});

new ResizeObserver(() => {
  if (matchMedia("print").matches) return;
  document.body.style.setProperty("--masthead", `${document.querySelector(".masthead").offsetHeight}px`);
  arrange();
}).observe(viewer);
window.addEventListener("beforeprint", () => {
  aim(viewer, HOME);
  for (const view of all(".level .view")) setScaleBar(view, 10, `${1000 / homeWidth}%`);
});
window.addEventListener("afterprint", draw);

showLevel(viewer.dataset.first);
if (seriesChoice) showSeries();
