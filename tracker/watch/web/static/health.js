// The state of the site as a whole, and the events that receivers have refused.

import { getJson, send } from "./api.js";
import { find, html, plural, show } from "./dom.js";
import { describe } from "./wording.js";

const pill = (tone, text) => html("span", { class: `pill state ${tone}` }, text);
const notices = new Map(); // By receiver.

export function showHealth({ cameras, receivers, store_problem }) {
  const up = cameras.filter((camera) => camera.up).length;
  const blind = cameras.filter((camera) => camera.up && camera.problem).length;
  show(
    find("#health"),
    pill(up === cameras.length ? "good" : "bad", `${up} of ${plural(cameras.length, "camera")} up`),
    blind && pill("warn", `${blind} blind`),
    store_problem && pill("bad", `store: ${store_problem}`),
    ...receivers.map(({ name, problem, backlog, set_aside }) =>
      problem ? pill("bad", `${name}: ${problem}, ${backlog} waiting`) : pill(set_aside ? "warn" : "good", name),
    ),
  );
  showSetAside(receivers.filter((receiver) => receiver.set_aside));
}

export function showNoAnswer() {
  show(find("#health"), pill("bad", "tracker does not answer"));
}

function showSetAside(receivers) {
  for (const [name, notice] of notices) {
    if (!receivers.some((receiver) => receiver.name === name)) {
      notice.element.remove();
      notices.delete(name);
    }
  }
  for (const { name, set_aside } of receivers) {
    if (!notices.has(name)) notices.set(name, makeNotice(name));
    show(notices.get(name).title, `${name} refused ${plural(set_aside, "event")}, now set aside`);
  }
}

function makeNotice(name) {
  const path = `api/receivers/${encodeURIComponent(name)}`;
  const [title, list, problem] = [html("summary"), html("ul"), html("p", { class: "problem", role: "alert" })];
  const complain = (error) => show(problem, error.message);
  const [details, resend, discard] = [
    html("details", {}, title, list),
    html("button", { class: "changes" }, "Resend"),
    html("button", { class: "changes" }, "Discard"),
  ];
  const item = (event) => html("li", {}, `${event.local} · ${event.camera} · ${describe(event)}: ${event.reason}`);
  details.ontoggle = () => getJson(`${path}/set-aside`).then((events) => show(list, ...events.map(item)), complain);
  resend.onclick = () => send("POST", `${path}/resend`).catch(complain);
  discard.onclick = () =>
    confirm(`Never send these events to ${name}?`) && send("POST", `${path}/discard`).catch(complain);
  const element = html("div", { class: "card bar" }, details, resend, discard, problem);
  find("#set-aside").append(element);
  return { element, title };
}
