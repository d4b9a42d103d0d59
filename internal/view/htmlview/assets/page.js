"use strict";

function showInterval(slider) {
  const stops = [...document.querySelectorAll(".stop")];
  const chosen = stops[slider.value];
  for (const stop of stops) stop.hidden = stop !== chosen;
  document.querySelector(".slider output").value = chosen.dataset.every;
  slider.setAttribute("aria-valuetext", `${chosen.dataset.every}, ${chosen.dataset.says}`);
  return chosen.dataset.every;
}

function showRow(index) {
  document.querySelectorAll(".row").forEach((row, i) => (row.hidden = i !== index));
  document.querySelectorAll("[name=row]").forEach((tab, i) => (tab.checked = i === index));
}

const closeLink = () => document.querySelector(".story:target .close");
const named = () => document.getElementById(location.hash.slice(1));

// Shows the story or the interval that the address names.
function followAddress() {
  // A story that arrived after the page had loaded is not yet the target.
  if (named()?.matches(".story:not(:target)")) location.replace(location.hash);
  // Firefox prints a copy of the page, which has no target.
  for (const story of document.querySelectorAll(".story")) story.classList.toggle("chosen", story === named());
  const slider = document.getElementById("interval");
  const stops = [...document.querySelectorAll(".stop")];
  const chosen = stops.findIndex((stop) => location.hash === `#every=${stop.dataset.every}`);
  // An interval that the run did not measure leaves the address. An empty page has yet to be run.
  if (chosen < 0 && location.hash.startsWith("#every=") && document.querySelector("article")) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  if (!slider) return;
  slider.value = Math.max(0, chosen);
  showInterval(slider);
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "interval") showInterval(target);
  if (target.name === "row") showRow(Number(target.value));
});
document.addEventListener("change", ({ target }) => {
  if (target.id === "interval") history.replaceState(null, "", `#every=${showInterval(target)}`);
});
document.addEventListener("click", ({ target }) => {
  if (target.hash === "#first-loss") showRow(0);
  if (!target.closest(".story, a")) closeLink()?.click();
});
document.addEventListener("keydown", (event) => {
  const close = closeLink();
  if (event.key === "Escape") close?.click();
  if (event.key === "Tab" && close) {
    event.preventDefault(); // the link is a story's only control
    close.focus();
  }
});
addEventListener("hashchange", ({ oldURL }) => {
  // A link to a section has scrolled there by now, and must not cost the address its interval.
  const { hash } = new URL(oldURL);
  if (hash.startsWith("#every=") && named()) history.replaceState(null, "", hash);
  followAddress();
});
followAddress();
