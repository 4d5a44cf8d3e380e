// Shows the fractions and spectra of the pixel that was clicked. `inspector.py` packs the numbers.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("pixel-data").textContent);
const panel = byId("inspector");
const CLEARANCE = 30;
const maps = document.querySelectorAll(".map");

function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function append(parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

const percentages = unpack(data.percentages, data.inBytes ? Int8Array : Float32Array);
const residuals = unpack(data.residual, Float32Array);
const nLayers = percentages.length / residuals.length;
const spectra = data.spectra && {
  places: unpack(data.spectra.places, Int32Array),
  ranges: unpack(data.spectra.ranges, Float32Array),
  levels: unpack(data.spectra.levels, Uint8Array),
  x: unpack(data.spectra.x, Float32Array),
};

const rounded = (value, digits = 3) => String(Number(value.toPrecision(digits)));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const placeName = ([row, column]) => (data.isTable ? `pixel ${column}` : `row ${row}, column ${column}`);

function showFractions(cell) {
  const values = percentages.subarray(cell * nLayers, (cell + 1) * nLayers);
  const longest = Math.max(100, ...values);
  const rows = Array.from(values, (value, layer) => {
    const row = byId("shares").rows[layer].cloneNode(true);
    row.querySelector(".bar i").style.width = `${(100 * Math.max(value, 0)) / longest}%`;
    row.lastElementChild.textContent = `${data.inBytes ? value : rounded(value)}%`;
    return { row, size: Math.abs(value) };
  });
  // A few materials keep their places from click to click. Many would bury the ones present.
  const listed = data.listAll ? rows : rows.filter(({ size }) => size > 0).sort((a, b) => b.size - a.size);
  byId("pixel-fractions").replaceChildren(...listed.map(({ row }) => row));
}

function nearestStored([row, column]) {
  const distance = (n) => Math.hypot(spectra.places[2 * n] - row, spectra.places[2 * n + 1] - column);
  let nearest = 0;
  for (let n = 1; n < spectra.places.length / 2; n++) if (distance(n) < distance(nearest)) nearest = n;
  return nearest;
}

function drawSpectrum(path, levels) {
  const size = path.ownerSVGElement.viewBox.baseVal.width;
  const top = data.spectra.topLevel;
  const steps = Array.from(levels, (level, band) => {
    if (level > top) return "";
    const point = `${(size * spectra.x[band]).toFixed(1)} ${(size * (1 - level / top)).toFixed(1)}`;
    return levels[band - 1] <= top ? `L${point}` : `M${point}h0`;
  });
  path.setAttribute("d", steps.join(""));
}

function drawTicks(low, high) {
  const plot = panel.querySelector(".plot");
  plot.querySelectorAll(".y-tick").forEach((tick) => tick.remove());
  for (const height of [0, 0.5, 1]) {
    const tick = append(plot, "div", "y-tick");
    tick.style.bottom = `${100 * height}%`;
    append(tick, "span", "").textContent = rounded(low + height * (high - low));
  }
}

function showSpectra(place) {
  const stored = nearestStored(place);
  const nBands = spectra.x.length;
  ["observed", "modelled"].forEach((id, line) => {
    const start = (2 * stored + line) * nBands;
    drawSpectrum(byId(id), spectra.levels.subarray(start, start + nBands));
  });
  drawTicks(spectra.ranges[2 * stored], spectra.ranges[2 * stored + 1]);
  const storedPlace = spectra.places.subarray(2 * stored, 2 * stored + 2);
  const same = placeName(storedPlace) === placeName(place);
  byId("spectra-place").textContent = same ? "at this pixel" : `at ${placeName(storedPlace)}, the nearest stored`;
}

let chosen = [Math.floor(data.start / data.cells[1]), data.start % data.cells[1]];

function inspect(wanted) {
  chosen = wanted.map((index, axis) => clamp(Math.floor(index), 0, data.cells[axis] - 1));
  const cell = chosen[0] * data.cells[1] + chosen[1];
  const place = chosen.map((index, axis) => index * data.steps[axis]);
  const masked = Number.isNaN(residuals[cell]);
  byId("pixel-place").textContent = placeName(place);
  byId("pixel-residual").textContent = masked ? "no data" : `residual ${rounded(residuals[cell])}`;
  panel.classList.toggle("masked", masked);
  showFractions(cell);
  if (spectra) showSpectra(place);
  document.body.style.setProperty("--row", `${(100 * (chosen[0] + 0.5)) / data.cells[0]}%`);
  document.body.style.setProperty("--column", `${(100 * (chosen[1] + 0.5)) / data.cells[1]}%`);
  setOpen(true);
}

function setOpen(open) {
  panel.hidden = !open;
  document.body.classList.toggle("inspecting", open);
}

// The panel must not hide the pixel it describes: it changes sides or, on a phone, the page moves up.
function keepClearOf(x, y) {
  const overlap = () => {
    const box = panel.getBoundingClientRect();
    return x > box.left - CLEARANCE && x < box.right + CLEARANCE ? y - box.top + CLEARANCE : 0;
  };
  if (overlap() > 0) panel.classList.toggle("left");
  if (overlap() > 0) window.scrollBy(0, overlap());
}

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Enter: [0, 0] };

for (const map of maps) {
  map.tabIndex = 0;
  append(map, "div", "marker");
  map.addEventListener("pointerup", (event) => {
    const box = map.getBoundingClientRect();
    const down = (event.clientY - box.top) / box.height;
    const across = (event.clientX - box.left) / box.width;
    if (event.button !== 0) return;
    inspect([down * data.cells[0], across * data.cells[1]]);
    keepClearOf(event.clientX, event.clientY);
  });
  map.addEventListener("keydown", (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    inspect(chosen.map((index, axis) => index + MOVES[event.key][axis]));
  });
}
panel.querySelector("button").addEventListener("click", () => setOpen(false));
document.addEventListener("keydown", (event) => event.key === "Escape" && setOpen(false));
document.body.classList.add("scripted");
