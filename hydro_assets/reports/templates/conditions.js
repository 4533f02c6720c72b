const data = JSON.parse(document.getElementById("data").textContent);
const [gaugeChoice, unitChoice] = ["gauge", "unit"].map((id) => document.getElementById(id));
const [WIDTH, HEIGHT, DAY_MS] = [560, 400, 864e5];
const CLASSES = [
  ["Much below normal", "#b2182b"], ["Below normal", "#ef8a47"], ["Normal", "#5aae61"],
  ["Above normal", "#4aa3d8"], ["Much above normal", "#1b2f8a"], ["No normal", "#9aa4b0"],
];

function add(parent, tag, attributes = {}, text = "") {
  const node = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const perM3s = () => (unitChoice.value === "cfs" ? data.cfsPerM3s : 1);
const number = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const flowText = (m3s) => (m3s == null ? "–" : number(m3s * perM3s()));
const dayText = (lead) => new Date(Date.parse(data.issueDay) + lead * DAY_MS).toISOString().slice(5, 10);

// The first day of the forecast, by the percentiles that USGS classes flow with.
function classOf(gauge) {
  const [flow, at] = [gauge.value[0], (level) => gauge[`normal_q${level}`][0]];
  if (at(50) == null) return CLASSES[5];
  const margin = 0.01 * Math.max(...gauge.q95) + 1e-3;  // a trickle in a dry bed is no flood
  return CLASSES[(flow >= at(10)) + (flow >= at(25)) + (flow > at(75) + margin) + (flow > at(90) + margin)];
}

function path(xs, ys) {
  return xs.map((x, i) => (ys[i] == null ? "" : `${ys[i - 1] == null ? "M" : "L"}${x.toFixed(1)},${ys[i].toFixed(1)}h0`)).join("");
}

function drawMap() {
  const map = document.getElementById("map");
  map.replaceChildren();
  const placed = data.gauges.filter((gauge) => gauge.latitude_deg != null && gauge.longitude_deg != null);
  if (!placed.length) return add(map, "text", { x: 20, y: 40 }, "The gauges have no coordinates.");
  const [[west, east], [south, north]] = ["longitude_deg", "latitude_deg"].map((name) =>
    [Math.min, Math.max].map((pick) => pick(...placed.map((gauge) => gauge[name]))));
  const narrowing = Math.cos(((south + north) / 360) * Math.PI);
  const scale = 0.9 * Math.min(WIDTH / ((east - west + 1) * narrowing), HEIGHT / (north - south + 1));
  const x = (longitude) => WIDTH / 2 + (longitude - (west + east) / 2) * narrowing * scale;
  const y = (latitude) => (latitude == null ? null : HEIGHT / 2 - (latitude - (south + north) / 2) * scale);
  for (const [layer, line] of Object.entries(data.outlines)) {
    add(map, "path", { d: path(line.x.map(x), line.y.map(y)), fill: "none", stroke: layer === "rivers" ? "#b5d3ec" : "#c3cad3" });
  }
  for (const gauge of placed) {
    const isChosen = gauge.gauge_id === gaugeChoice.value;
    const dot = add(map, "circle", {
      cx: x(gauge.longitude_deg), cy: y(gauge.latitude_deg), r: (placed.length > 100 ? 4 : 6) + 3 * isChosen,
      fill: classOf(gauge)[1], stroke: isChosen ? "#000" : "#fff", cursor: "pointer",
    });
    add(dot, "title", {}, `${gauge.gauge_id} ${gauge.name ?? ""}`);
    dot.onclick = () => choose(gauge);
  }
}

function drawFan(gauge) {
  const fan = document.getElementById("fan");
  fan.replaceChildren();
  const [left, right, top, bottom] = [56, WIDTH - 20, 30, HEIGHT - 28];
  const highest = Math.max(1e-3, ...gauge.past, ...gauge.q95, ...gauge.normal_q75) * perM3s();
  const floods = Object.entries(gauge.floods?.peaks_m3s ?? {});
  // A level far above the flow would flatten the plot, and is left off it.
  const levels = [gauge.threshold, ...floods.map(([, m3s]) => m3s)].map((m3s) => m3s * perM3s());
  const ceiling = Math.max(highest, ...levels.filter((level) => level < 3 * highest));
  const power = 10 ** Math.floor(Math.log10(ceiling / 5));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= ceiling / 5);
  const steps = Math.ceil(ceiling / step);
  const x = (lead) => right - ((7 - lead) / (gauge.past.length + 6)) * (right - left);
  const y = (m3s) => (m3s == null ? null : bottom - ((m3s * perM3s()) / (steps * step)) * (bottom - top));
  for (let i = 0; i <= steps; i++) {
    const level = y((i * step) / perM3s());
    add(fan, "path", { d: `M${left},${level}H${right}`, stroke: "#e6eaef" });
    add(fan, "text", { x: left - 6, y: level + 4, "text-anchor": "end" }, number(i * step));
  }
  for (let lead = -28; lead <= 7; lead += 7) add(fan, "text", { x: x(lead), y: bottom + 18, "text-anchor": "middle" }, dayText(lead));
  add(fan, "text", { x: left, y: 16 }, `${gauge.gauge_id}, ${unitChoice.selectedOptions[0].textContent}`);
  add(fan, "path", { d: `M${x(0)},${top}V${bottom}`, stroke: "#9aa4b0", "stroke-dasharray": "3 3" });

  const ahead = gauge.value.map((_, i) => x(i + 1));
  const band = (low, high, fill) => add(fan, "path", {
    d: path([...ahead, ...ahead.toReversed()], [...gauge[low], ...gauge[high].toReversed()].map(y)), fill, class: "band",
  });
  band("normal_q25", "normal_q75", "#8884");
  band("q05", "q95", "#0b62a430");
  band("q25", "q75", "#0b62a450");
  const line = { fill: "none", "stroke-width": 2, "stroke-linecap": "round" };
  add(fan, "path", { ...line, d: path(gauge.past.map((_, i) => x(i + 1 - gauge.past.length)), gauge.past.map(y)), stroke: "#1d2733" });
  add(fan, "path", { ...line, d: path(ahead, gauge.value.map(y)), stroke: "#0b62a4" });
  if (gauge.threshold != null && y(gauge.threshold) >= top) {
    add(fan, "path", { d: `M${left},${y(gauge.threshold)}H${right}`, stroke: "#b2182b", "stroke-dasharray": "6 4" });
    add(fan, "text", { x: left + 4, y: y(gauge.threshold) - 5 }, "Threshold");
  }
  let lastLabel = Infinity;
  for (const [years, m3s] of floods.filter(([, m3s]) => y(m3s) >= top)) {
    add(fan, "path", { d: `M${left},${y(m3s)}H${right}`, stroke: "#7b3294", "stroke-dasharray": "2 3", class: "flood" });
    lastLabel = Math.min(y(m3s) - 4, lastLabel - 13);
    add(fan, "text", { x: x(-1), y: lastLabel, "text-anchor": "end", fill: "#7b3294" }, `${years}-year instantaneous peak`);
  }
  const listed = floods.map(([years, m3s]) => `${years}-year ${flowText(m3s)}`).join("; ");
  document.getElementById("floods").textContent = gauge.floods
    ? `Floods by Bulletin 17C${gauge.floods.caution && ` (${gauge.floods.caution} gauge)`}: ${listed} ${unitChoice.selectedOptions[0].textContent}. ` +
      "They are instantaneous peaks, which lie above a day's mean flow." : "";
}

function drawTable() {
  const table = document.getElementById("gauges");
  table.replaceChildren();
  const headings = ["Gauge", "Name", "Last reading", "Flow", dayText(1), dayText(3), dayText(7), "Median for the date", "Against normal", "Chance over threshold"];
  const addRow = (tag, cells) => {
    const row = add(table, "tr");
    cells.forEach((cell, i) => add(row, tag, { class: [0, 1, 8].includes(i) ? "text" : "" }, cell));
    return row;
  };
  addRow("th", headings);
  for (const gauge of data.gauges) {
    const flows = [gauge.past.findLast((each) => each != null), ...[0, 2, 6].map((i) => gauge.value[i]), gauge.normal_q50[0]];
    const chance = gauge.chance == null ? "" : gauge.chance ? `${Math.round(100 * gauge.chance)}%` : "under 5%";
    const row = addRow("td", [gauge.gauge_id, gauge.name ?? "", gauge.lastDay ?? "–", ...flows.map(flowText), classOf(gauge)[0], chance]);
    row.classList.toggle("chosen", gauge.gauge_id === gaugeChoice.value);
    row.onclick = () => choose(gauge);
  }
}

function choose(gauge) {
  gaugeChoice.value = gauge.gauge_id;
  drawMap();
  drawFan(gauge);
  drawTable();
}

for (const node of document.querySelectorAll("[data-age]")) {
  const days = Math.floor((Date.now() - Date.parse(node.dataset.age)) / DAY_MS);
  node.textContent = days > 730 ? `${Math.floor(days / 365.25)} years ago` : `${days} day${days === 1 ? "" : "s"} ago`;
}
const legend = document.getElementById("legend");
add(legend, "span", {}, `On ${dayText(1)}: `);
for (const [name, colour] of CLASSES.slice(0, 5)) {
  add(legend, "span", { style: `color: ${colour}` }, " ●\u00a0");
  add(legend, "span", {}, name.toLowerCase());
}
for (const gauge of data.gauges) add(gaugeChoice, "option", { value: gauge.gauge_id }, `${gauge.gauge_id} ${gauge.name ?? ""}`);
gaugeChoice.onchange = unitChoice.onchange = () => choose(data.gauges[gaugeChoice.selectedIndex]);
choose(data.gauges.find((gauge) => gauge.chance >= data.alertChance) ?? data.gauges[0]);
