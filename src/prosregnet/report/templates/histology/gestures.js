// Mouse, pen and fingers on a view: one pans or moves the swipe line, two pinch, and a tap is passed on as "tapped".
const TAP_PX = 8;
const DIVIDER_REACH_PX = 24;

function pointOf({ clientX, clientY }, view) {
  const { left, top, width, height } = view.getBoundingClientRect();
  const scale = pixelsPerMm(view);
  return { x: camera.x + (clientX - left - width / 2) / scale, y: camera.y + (clientY - top - height / 2) / scale };
}

function spanOf(pointers) {
  const [first, second = first] = pointers.values();
  return {
    clientX: (first.clientX + second.clientX) / 2,
    clientY: (first.clientY + second.clientY) / 2,
    gap: apart(first, second),
  };
}

const apart = (first, second) => Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);

for (const view of all(".level .view")) {
  const pointers = new Map();
  const percentAcross = (event) => (100 * (event.clientX - view.getBoundingClientRect().left)) / view.clientWidth;
  let swiping = false;
  let tap = null;

  view.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.matches("button")) return;
    document.activeElement.blur();
    view.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    const offLinePx = (Math.abs(percentAcross(event) - blend.value) * view.clientWidth) / 100;
    swiping = pointers.size === 1 && view.matches(".show-swipe .overlay") && offLinePx < DIVIDER_REACH_PX;
    tap = pointers.size === 1 ? event : null;
  });
  view.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) {
      crosshair = pointOf(event, view);
      return draw();
    }
    if (tap && apart(tap, event) < TAP_PX) return;
    tap = null;
    const before = spanOf(pointers);
    const held = pointOf(before, view);
    pointers.set(event.pointerId, event);
    if (swiping) return setBlend(percentAcross(event));
    const after = spanOf(pointers);
    if (before.gap && after.gap) camera = { ...camera, zoom: clamp((camera.zoom * after.gap) / before.gap, 1, MOST_ZOOM) };
    const under = pointOf(after, view);
    moveCamera({ x: camera.x + held.x - under.x, y: camera.y + held.y - under.y, zoom: camera.zoom });
  });
  view.addEventListener("pointerup", (event) => {
    if (!tap) return;
    tap = null;
    crosshair = pointOf(event, view);
    viewer.dispatchEvent(new CustomEvent("tapped", { detail: { ...crosshair, reachMm: 16 / pixelsPerMm(view) } }));
    draw();
  });
  view.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  view.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a trackpad arrives as small steps of the wheel with Ctrl held.
    zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), pointOf(event, view));
  }, { passive: false });
  view.addEventListener("dblclick", (event) => event.target.matches("button, .blind *") || enlarge(view));
}
