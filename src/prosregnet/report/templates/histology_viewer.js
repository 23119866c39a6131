// The slices are all in the page already. This shows one at a time and keeps its views in step.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const viewer = document.getElementById("viewer");
const blend = document.getElementById("blend");
const slices = all(".slice");
const [homeLeft, homeTop, homeSize] = viewer.dataset.box.split(" ").map(Number);
const HOME = Object.freeze({ x: homeLeft + homeSize / 2, y: homeTop + homeSize / 2, size: homeSize });
const SMALLEST_VIEW_MM = 3;
const SCALE_BARS_MM = [20, 10, 5, 2, 1, 0.5, 0.2];

let current = slices[0];
let camera = HOME;
let crosshair = null;

function aim(root, { x, y, size }) {
  viewer.style.setProperty("--view-mm", size);
  for (const svg of all("svg.plane", root)) svg.setAttribute("viewBox", `${x - size / 2} ${y - size / 2} ${size} ${size}`);
}

const pixelsPerMm = (view) => Math.min(view.clientWidth, view.clientHeight) / camera.size;

function setScaleBar(view, lengthMm, width) {
  const bar = view.querySelector(".scale");
  bar.textContent = `${lengthMm} mm`;
  bar.style.width = width;
}

function draw() {
  aim(current, camera);
  const barMm = SCALE_BARS_MM.find((length) => length <= camera.size / 4);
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

function showSlice(mriSlice) {
  current = slices.find((slice) => slice.dataset.slice === mriSlice);
  for (const slice of slices) slice.classList.toggle("current", slice === current);
  for (const tab of all("nav button")) tab.setAttribute("aria-pressed", tab.dataset.slice === mriSlice);
  if (!current.querySelector(".enlarged")) viewer.classList.remove("enlarging");
  draw();
}

function step(count) {
  const next = slices[slices.indexOf(current) + count];
  if (next) showSlice(next.dataset.slice);
}

function zoom(factor, about = crosshair ?? camera) {
  const size = Math.min(Math.max(camera.size / factor, SMALLEST_VIEW_MM), HOME.size);
  const ratio = size / camera.size;
  const moved = { x: about.x + (camera.x - about.x) * ratio, y: about.y + (camera.y - about.y) * ratio, size };
  camera = size === HOME.size ? HOME : moved;
  draw();
}

function pointAt(mriSlice, x, y, sizeMm) {
  crosshair = { x, y };
  const size = Math.max(3 * sizeMm, HOME.size / 2);
  camera = size < HOME.size ? { x, y, size } : HOME;
  showSlice(mriSlice);
}

function setBlend(percent) {
  blend.value = percent;
  viewer.style.setProperty("--blend", blend.value / 100);
}

function pointOf(event, view) {
  const { left, top, width, height } = view.getBoundingClientRect();
  const scale = pixelsPerMm(view);
  return { x: camera.x + (event.clientX - left - width / 2) / scale, y: camera.y + (event.clientY - top - height / 2) / scale };
}

function enlarge(position) {
  const enlarging = viewer.classList.toggle("enlarging");
  for (const slice of slices) {
    all(".view", slice).forEach((view, index) => view.classList.toggle("enlarged", enlarging && index === position));
  }
  draw();
}

for (const view of all(".slice .view")) {
  let held = null;
  view.addEventListener("pointerdown", (event) => {
    held = pointOf(event, view);
    view.setPointerCapture(event.pointerId);
  });
  view.addEventListener("lostpointercapture", () => (held = null));
  view.addEventListener("pointermove", (event) => {
    const point = pointOf(event, view);
    if (held) camera = { ...camera, x: camera.x + held.x - point.x, y: camera.y + held.y - point.y };
    crosshair = held ?? point;
    if (view.matches(".show-swipe .overlay")) setBlend((100 * (event.clientX - view.getBoundingClientRect().left)) / view.clientWidth);
    draw();
  });
  view.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 400), pointOf(event, view));
  }, { passive: false });
  view.addEventListener("dblclick", () => enlarge([...view.parentNode.children].indexOf(view)));
}

for (const tab of all("nav button")) tab.addEventListener("click", () => showSlice(tab.dataset.slice));

for (const button of all("[data-toggle]")) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", viewer.classList.toggle(`show-${button.dataset.toggle}`));
    document.getElementById("blend-name").textContent = viewer.matches(".show-swipe") ? "Divider" : "Opacity";
    document.getElementById("uncertainty-key").hidden = !viewer.matches(".show-uncertainty");
  });
}

for (const box of all("input[data-layer]")) {
  box.addEventListener("change", () => {
    for (const group of all(`g[data-layer="${box.dataset.layer}"]`)) group.setAttribute("display", box.checked ? "inline" : "none");
  });
}

const seriesChoice = document.getElementById("series");
function showSeries() {
  for (const view of all("[data-series]")) view.classList.toggle("other-series", view.dataset.series !== seriesChoice.value);
  if (viewer.matches(".enlarging")) enlarge(-1);
  draw();
}
seriesChoice?.addEventListener("change", showSeries);

document.getElementById("reset").addEventListener("click", () => {
  [camera, crosshair] = [HOME, null];
  draw();
});
blend.addEventListener("input", () => setBlend(blend.value));
// A slider that kept the focus after a drag would take the arrow keys from the slices.
blend.addEventListener("pointerup", () => blend.blur());

const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  "[": () => setBlend(Number(blend.value) - 10),
  "]": () => setBlend(Number(blend.value) + 10),
  ...Object.fromEntries(all("[data-key]").map((button) => [button.dataset.key, () => button.click()])),
};
document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!action || shortcut || event.target.matches("select, input:not([type=checkbox])")) return;
  event.preventDefault();
  action();
});

window.addEventListener("resize", () => matchMedia("print").matches || draw());
window.addEventListener("beforeprint", () => {
  aim(viewer, HOME);
  for (const view of all(".slice .view")) setScaleBar(view, 10, `${1000 / HOME.size}%`);
});
window.addEventListener("afterprint", draw);

showSlice(viewer.dataset.first);
if (seriesChoice) showSeries();
