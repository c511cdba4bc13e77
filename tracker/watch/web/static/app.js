// The address after # names a view and its choices. The view on show is refreshed along with the site's state.

import { currentView, getJson } from "./api.js";
import { showCameras, showDisconnected } from "./cameras.js";
import * as counts from "./counts.js";
import { find, show, sleep } from "./dom.js";
import { showHealth, showNoAnswer } from "./health.js";
import * as history from "./history.js";
import * as live from "./live.js";

const VIEWS = new Map(Object.entries({ live, history, counts }));
const chosen = () => (VIEWS.has(currentView().name) ? currentView().name : "live");

async function inView(work) {
  const problem = find(`#${chosen()}-view .problem`);
  const message = await work(VIEWS.get(chosen())).then(
    () => "",
    (error) => error.message,
  );
  if (problem) show(problem, message);
}

function openView() {
  for (const name of VIEWS.keys()) {
    find(`#${name}-view`).hidden = name !== chosen();
    find(`nav [href="#${name}"]`).ariaCurrent = name === chosen() ? "page" : null;
  }
  return inView((view) => view.open(currentView().query));
}

async function refreshStatus() {
  const status = await getJson("api/status", {}, { seconds: 4 }).catch(() => null);
  if (status) {
    document.body.classList.toggle("view-only", !status.may_change);
    showHealth(status);
    showCameras(status.cameras);
  } else {
    showNoAnswer();
    showDisconnected();
  }
}

async function repeat(work) {
  for (;;) {
    await sleep(1);
    if (!document.hidden) await work();
  }
}

addEventListener("hashchange", openView);
refreshStatus().then(() => repeat(refreshStatus));
openView().then(() => repeat(() => inView((view) => view.refresh())));
