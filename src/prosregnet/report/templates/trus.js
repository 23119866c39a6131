const pictures = document.getElementById("pictures");
const steps = [...document.querySelectorAll(".step")];
const pxPerMm = frame.side_px / frame.side_mm;

function shape(tag, attributes, text = "") {
  const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function marks(point, plane, slice) {
  const [[x, y, z], [x2, y2, z2]] = point.places[plane];
  const stroke = colours[point.kind], shapes = [];
  const ringMm = Math.sqrt((point.margin_mm ?? 0) ** 2 - ((z - slice) * frame.step_mm) ** 2);
  if (ringMm > 0) shapes.push(shape("circle", { cx: x, cy: y, r: ringMm * pxPerMm, stroke, "stroke-dasharray": "4 4" }));
  if (Math.min(z, z2) - 0.5 <= slice && slice <= Math.max(z, z2) + 0.5) {
    shapes.push(
      shape("circle", { cx: x, cy: y, r: 2, stroke }),
      shape("path", { d: `M${x},${y}L${x2},${y2}`, stroke }),
      shape("text", { x: x + 4, y: y - 3, color: stroke }, point.name),
    );
  }
  return shapes;
}

function show(plane) {
  const slice = steps[plane].valueAsNumber, layers = slices[plane];
  for (const svg of pictures.querySelectorAll(`svg[data-plane="${plane}"]`)) {
    const [under, over] = svg.parentElement.querySelectorAll("img");
    under.src = layers.mr[slice];
    if (over) over.src = layers.trus[slice];
    const outlines = ["mr_gland", "trus_gland", "target"].filter((layer) => layer in layers).map((layer) =>
      shape("path", {
        class: layer, d: layers[layer][slice], stroke: colours[layer],
        "stroke-dasharray": given.includes(layer) ? "none" : "6 3",
      }));
    svg.replaceChildren(...outlines, ...points.flatMap((point) => marks(point, plane, slice)));
  }
}

steps.forEach((step, plane) => {
  step.addEventListener("input", () => show(plane));
  show(plane);
});
document.querySelectorAll(".go").forEach((button, place) => button.addEventListener("click", () => {
  steps.forEach((step, plane) => {
    step.value = Math.round(points[place].places[plane][0][2]);
    show(plane);
  });
  pictures.scrollIntoView();
}));
document.getElementById("blend").addEventListener("input", (event) =>
  pictures.style.setProperty("--blend", event.target.value));
document.getElementById("checkerboard").addEventListener("input", (event) =>
  pictures.classList.toggle("checkered", event.target.checked));
