const compare = document.getElementById("compare");
const buttons = compare.querySelectorAll("button[data-mode]");
function show(mode) {
  compare.dataset.mode = mode;
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.mode === mode);
}
for (const button of buttons) button.addEventListener("click", () => show(button.dataset.mode));
document.getElementById("share").addEventListener("input", (event) => {
  compare.style.setProperty("--share", event.target.value);
  show("blend");
});

const slider = document.getElementById("zoom");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The figures of one field. Left and top are those of what is shown, as shares of the picture.
class Field {
  zoom = 1;
  left = 0;
  top = 0;

  constructor(figures) {
    this.figures = figures;
    for (const figure of figures) {
      // The page holds the fixed slide once.
      figure.querySelector(".borrowed")?.setAttribute("src", figures[0].querySelector("img").src);
      figure.addEventListener("dblclick", (event) => this.zoomAt(event, this.zoom < 8 ? 2 * this.zoom : 1));
      figure.addEventListener("wheel", (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        this.zoomAt(event, this.zoom * 2 ** (-Math.sign(event.deltaY) / 4));
      }, { passive: false });
      figure.addEventListener("pointermove", (event) => {
        if (!event.buttons) return;
        this.left -= event.movementX / figure.clientWidth / this.zoom;
        this.top -= event.movementY / figure.clientHeight / this.zoom;
        this.draw();
      });
    }
    this.draw();
  }

  zoomAt(event, zoom) {
    const box = event.currentTarget.getBoundingClientRect();
    this.zoomTo(zoom, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
    slider.value = Math.log2(this.zoom);
  }

  zoomTo(zoom, x = 0.5, y = 0.5) {
    zoom = clamp(zoom, 1, 8);
    this.left += x / this.zoom - x / zoom;
    this.top += y / this.zoom - y / zoom;
    this.zoom = zoom;
    this.draw();
  }

  draw() {
    this.left = clamp(this.left, 0, 1 - 1 / this.zoom);
    this.top = clamp(this.top, 0, 1 - 1 / this.zoom);
    for (const figure of this.figures) {
      figure.style.setProperty("--zoom", this.zoom);
      figure.querySelector(".sheet").style.transform =
        `scale(${this.zoom}) translate(${-100 * this.left}%, ${-100 * this.top}%)`;
      const shown = figure.dataset.width / this.zoom;
      const power = 10 ** Math.floor(Math.log10(shown / 3));
      const length = power * [5, 2, 1].find((factor) => factor * power <= shown / 3);
      const bar = figure.querySelector(".scale");
      bar.style.width = `${100 * length / shown}%`;
      bar.textContent = figure.dataset.unit === "µm" && length >= 1000 ? `${length / 1000} mm` : `${length} ${figure.dataset.unit}`;
    }
  }
}

const figures = [...compare.querySelectorAll(".zoomable")];
const fields = [...new Set(figures.map((figure) => figure.dataset.field))]
  .map((name) => new Field(figures.filter((figure) => figure.dataset.field === name)));
slider.addEventListener("input", () => fields.forEach((field) => field.zoomTo(2 ** slider.value)));
