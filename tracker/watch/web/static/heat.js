// Each camera's heat maps, which can be cleared.

import { address, request } from "./api.js";
import { find, html, show } from "./dom.js";

const KINDS = { standing: "where they stood", passing: "where they passed" };

function picture(camera, of) {
  const src = address("api/camera/heatmap.jpg", { camera, of, at: Date.now() });
  return html("img", { src, alt: `${camera}: ${KINDS[of]}`, loading: "lazy" });
}

function makeCard({ name, has_picture, heat_since }, onCleared) {
  const clear = html("button", { class: "changes", "aria-label": `Clear the heat maps of ${name}` }, "Clear");
  clear.onclick = () =>
    confirm(`Clear the heat maps of ${name} for good?`) &&
    request(address("api/camera/heatmap.jpg", { camera: name }), { method: "DELETE" }).then(onCleared, (error) =>
      show(note, error.message),
    );
  const note = html("small", {}, has_picture ? `Since ${heat_since}` : "No picture yet");
  return html(
    "article",
    { class: "card" },
    html("div", { class: "bar" }, html("h2", {}, name), note, clear),
    has_picture && html("div", { class: "media" }, ...Object.keys(KINDS).map((of) => picture(name, of))),
  );
}

export function showHeatMaps(cameras, onCleared) {
  find("#heat").replaceChildren(...cameras.map((camera) => makeCard(camera, onCleared)));
}
