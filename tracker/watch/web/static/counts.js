// The reports of `tracker counts` as a chart, totals and a CSV file, and the heat maps.

import { address, currentView, getJson } from "./api.js";
import { drawChart } from "./chart.js";
import { duration, find, html, offer, show } from "./dom.js";
import { showHeatMaps } from "./heat.js";

const PERIODS = {
  "": { since: "today" },
  yesterday: { since: "yesterday", until: "today" },
  week: { since: "this week" },
  "last-week": { since: "last week", until: "this week" },
  month: { since: "this month" },
  "last-month": { since: "last month", until: "this month" },
};
const SUBJECTS = {
  crossings: { title: "Crossings", type: "crossed", needs: "a line" },
  visits: { title: "Zone visits", type: "entered", needs: "a zone" },
  speeds: { title: "Mean speeds", type: "crossed", needs: "a line and the ground" },
  turns: { title: "Turns", type: "turned", needs: "lines and the setting “turns”" },
};
const HEADINGS = {
  origin: "From",
  mean_dwell: "Mean stay",
  longest_dwell: "Longest stay",
  mean_kmh: "Mean km/h",
  p85_kmh: "85% under",
};

const form = find("#counts-view form");
const fields = form.elements;
let [asked, report, dueAt] = [null, null, 0];

export async function open({ of = "", camera, name, period = "", since, until }) {
  const isHeat = of === "heat";
  for (const [key, value] of Object.entries({ of, period, since, until })) {
    if (fields[key].value !== (value ?? "")) fields[key].value = value ?? "";
  }
  for (const label of form.querySelectorAll(".of-report")) label.hidden = isHeat;
  for (const label of form.querySelectorAll(".of-range")) label.hidden = isHeat || period !== "range";
  find("#heat").hidden = !isHeat;
  find("#report").hidden = true;
  const offered = [...fields.camera].map((option) => option.value);
  offer(fields.camera, "All", offered, camera);
  asked = isHeat ? null : { of: of || "crossings", camera, name, ...(PERIODS[period] ?? { since, until }) };
  dueAt = 0;
  await (isHeat ? showHeat(camera) : refresh());
}

export async function refresh() {
  if (!asked || Date.now() < dueAt) return;
  const [query, started] = [asked, Date.now()];
  const answer = await getJson("api/counts", query);
  if (query !== asked) return;
  dueAt = Date.now() + 20 * (Date.now() - started); // A long range must not keep the server busy.
  report = answer;
  showReport(query);
}

function showReport({ of, camera, name, since, until }) {
  const { title, type, needs } = SUBJECTS[of];
  offer(fields.camera, "All", report.cameras, camera);
  offer(fields.name, "All", report.names, name);
  find("#report").hidden = false;
  show(find("#report h2"), `${title} by ${report.by}`);
  show(find("#range"), `From ${report.since ?? "the start"} until ${report.until ?? "now"}, ${report.zone}`);
  find("#csv").href = address("api/counts.csv", { of, by: report.by, camera, since, until });
  show(find("#figures"), ...Object.entries(report.overall).map(makeFigure));
  drawChart(find("#report svg"), report, { type, camera, name });
  show(find("#unwatched"), ...describeOutages(report.lost).map((text) => html("p", { class: "key outage" }, text)));
  showTotals(report, `Nothing in this period. To count ${of}, a camera needs ${needs}.`);
}

function describeOutages(lost) {
  const cameras = new Map(); // By the length of their outage, which is the same for all if the program was stopped.
  for (const [camera, seconds] of lost)
    cameras.set(duration(seconds), [...(cameras.get(duration(seconds)) ?? []), camera]);
  return [...cameras].map(([length, names]) => `Not watched for ${length}: ${names.join(", ")}`);
}

const makeFigure = ([name, value]) =>
  html(
    "div",
    {},
    html("b", {}, value.toLocaleString()),
    html("span", { class: `key ${name === "out" ? "out" : "in"}` }, name),
  );

function showTotals({ keys, figures, totals }, empty) {
  const style = (column) => ({ class: figures.includes(column) && "number" });
  const columns = [...keys, ...figures];
  const text = (column, value) => {
    if (!figures.includes(column)) return String(value);
    return value === null ? "–" : column.endsWith("dwell") ? duration(value) : value.toLocaleString();
  };
  const head = html("tr", {}, ...columns.map((column) => html("th", style(column), HEADINGS[column] ?? column)));
  const rows = totals.map((row) =>
    html("tr", {}, ...columns.map((column) => html("td", style(column), text(column, row[column])))),
  );
  const none = html("tr", {}, html("td", { colspan: columns.length }, empty));
  show(find("#totals"), html("thead", {}, head), html("tbody", {}, ...(rows.length ? rows : [none])));
}

async function showHeat(chosen) {
  const { cameras } = await getJson("api/status");
  const names = cameras.map(({ name }) => name);
  offer(fields.camera, "All", names, chosen);
  const shown = cameras.filter(({ name }) => !chosen || name === chosen);
  showHeatMaps(shown, () => showHeat(chosen));
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  const query = { ...currentView().query, [target.name]: target.value };
  if (["of", "camera"].includes(target.name)) query.name = "";
  if (target.type === "datetime-local" && target.value) query[target.name] = `${target.value.slice(0, 14)}00`; // Totals go by the hour.
  if (target.name === "period") query.since = query.until = "";
  if (target.name === "period" && target.value === "range") query.since = report?.since?.replace(" ", "T");
  location.hash = address("counts", query);
};
