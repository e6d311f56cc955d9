"use strict";

const QUANTILES = [0.1, 0.5, 0.9];

function unpack(text) {
  return new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

/** Linear between the points. Where several share an x, the first counts, so a point mass at t still lies ahead. */
function interpolate(x, xs, ys) {
  const next = xs.findIndex((other) => other >= x);
  if (next <= 0) return ys.at(next);
  return ys[next - 1] + ((ys[next] - ys[next - 1]) * (x - xs[next - 1])) / (xs[next] - xs[next - 1]);
}

/** The q quantile of the total is where the stored level has risen by -log(1 - q) from its value at t. */
function totals(box, rule, t) {
  const log = (x) => Math.log(Math.max(x, 1e-300));
  const logs = Array.from(unpack(box.knots[rule.knots]), log);
  const levels = unpack(rule.levels);
  // The knots are in single precision, and t must be rounded alike to fall on one.
  const start = interpolate(log(Math.fround(t)), logs, levels);
  return QUANTILES.map((quantile) => {
    const target = start - Math.log1p(-quantile);
    return box.endless && target > levels.at(-1) ? Infinity : Math.max(t, Math.exp(interpolate(target, levels, logs)));
  });
}

function readable(value) {
  return value.toLocaleString("en", value < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}

/** A headline and a sentence. */
function answer(box, ruleName, t, unit) {
  const rule = box.rules[ruleName];
  if (rule.refusal) return ["", rule.refusal];
  if (!(t >= 0)) return ["", "Type the amount so far: a number, 0 or above."];
  if (t === 0 && !rule.fromZero) return ["", `At 0 the ${ruleName} rule has no answer. Type a number above 0.`];
  const [low, median, high] = totals(box, rule, t);
  const [from, to] = [low, high].map((total) => (total === Infinity ? "never" : readable(total)));
  const range = `80% of totals: ${from} to ${to}.`;
  if (median === Infinity) return ["Median total: never", `More likely than not, it never ends. ${range}`];
  const beyond = t < box.seen[0] || median > box.seen[1] * (1 + 1e-6) ? " Extrapolated beyond the data." : "";
  return [`Median total: ${readable(median)} ${unit}`, `${readable(median - t)} to go. ${range}${beyond}`];
}

function connect(section) {
  const form = section.querySelector("form");
  const { t, rule, group, answer: output } = form.elements;
  const boxes = JSON.parse(section.querySelector("script").textContent);
  const view = section.querySelector(".view");
  const whole = [...view.childNodes];

  function forecast() {
    const lines = answer(boxes[group.value], rule.value, t.valueAsNumber, section.dataset.unit);
    lines.forEach((line, place) => (output.children[place].textContent = line));
  }

  function showGroup() {
    const find = (place) => section.querySelector(`template[data-place="${place}"]`);
    view.replaceChildren(...(group.value === "0" ? whole : [(find(group.value) ?? find("other")).content.cloneNode(true)]));
    forecast();
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", (event) => (event.target === group ? showGroup() : forecast()));
  section.querySelector(".groups table")?.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    group.value = target.value;
    showGroup();
    form.scrollIntoView({ block: "nearest" });
  });
  section.querySelector(".groups input")?.addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const name of section.querySelectorAll(".groups button")) {
      name.closest("tr").hidden = !name.textContent.toLowerCase().includes(wanted);
    }
  });
  form.hidden = false;
  forecast();
}

document.querySelectorAll("section").forEach(connect);
