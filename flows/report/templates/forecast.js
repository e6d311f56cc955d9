/* The box's answer, from the stored levels of a curve. */

const QUANTILES = [0.1, 0.5, 0.9];
const TYPED_DIGITS = 6;

function unpack(text) {
  return new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

/** Linear between the points. Where several share an x, the first counts, so a point mass at t still lies ahead. */
function interpolate(x, xs, ys) {
  const next = xs.findIndex((other) => other >= x);
  if (next <= 0) return ys.at(next);
  return ys[next - 1] + ((ys[next] - ys[next - 1]) * (x - xs[next - 1])) / (xs[next] - xs[next - 1]);
}

/** Given t so far: the q quantile of the total is where the level has risen by -log(1 - q) from its value at t. */
function posterior(curve, rule, t) {
  const log = (x) => Math.log(Math.max(x, 1e-300));
  const logs = Array.from(unpack(curve.knots[rule.knots]), log);
  const levels = unpack(rule.levels);
  // The knots are in single precision, and an amount must be rounded alike to fall on one.
  const level = (x) => interpolate(log(Math.fround(x)), logs, levels);
  return {
    chanceBy: (deadline) => -Math.expm1(Math.min(level(t) - level(deadline), 0)),
    total(quantile) {
      const target = level(t) - Math.log1p(-quantile);
      return curve.endless && target > levels.at(-1) ? Infinity : Math.max(t, Math.exp(interpolate(target, levels, logs)));
    },
  };
}

/** What was typed is repeated with more digits than a forecast deserves. */
function amount(value, unit, digits = 3) {
  const number = value.toLocaleString("en", value < 10 ** digits ? { maximumSignificantDigits: digits } : { maximumFractionDigits: 0 });
  return `${number} ${number === "1" && secondsIn(unit) && unit.length > 3 ? unit.replace(/s$/, "") : unit}`.trim();
}

function percent(share) {
  if (share > 0 && share < 0.001) return "under 0.1%";
  if (share > 0.999) return "over 99.9%";
  return `${(100 * Math.abs(share)).toFixed((share > 0 && share < 0.1) || share > 0.99 ? 1 : 0)}%`;
}

function calendarDay(time) {
  return new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" });
}

/** The lines of the answer, each with its kind. Throws a Refusal where there is none. */
function answer(box, { t: typed, limit, date, rule: ruleName, place, group }) {
  const curve = box.curves[place];
  const rule = curve.rules[ruleName];
  if (rule.refusal) throw new Refusal(rule.refusal);
  if (!typed.trim()) throw new Refusal("Type the amount so far: 0 or above.");
  const t = parseAmount(typed, box.unit);
  if (t === 0 && !rule.fromZero) throw new Refusal(`At 0 the ${ruleName} rule has no answer. Type a number above 0.`);
  const given = posterior(curve, rule, t);
  return [
    ["read", `Read as ${amount(t, box.unit, TYPED_DIGITS)} so far${group && `, in ${group}`}.`],
    ...totalLines(box, curve, given, t, deadlineLines(box, curve, given, t, limit, date)),
  ];
}

/** The typical total, the `chances`, and then the range and what it rests on. */
function totalLines(box, curve, given, t, chances) {
  const reach = Math.max(box.watched, 2 * t);
  const step = 10 ** (Math.floor(Math.log10(reach)) - 2);
  const floor = Math.floor(reach / step + 1e-9) * step;
  const isFar = (total) => total < Infinity && total > RULES.far * reach;
  const size = (total) => (isFar(total) ? `more than ${amount(floor, box.unit)}` : amount(total, box.unit));
  const totals = QUANTILES.map(given.total);
  const [low, median, high] = totals;
  const within = box.seconds ? "end within" : "stay under";
  const marked = (kind, text, total) => [kind, `${text}${mark(curve, t, total)}`];
  const lines = [marked("typical", median === Infinity ? "It will most likely never end" : `Typically ${size(median)} in all`, median)];
  if (median < Infinity && !isFar(median)) {
    const day = box.dated && calendarDay(Date.now() + 1000 * box.seconds * (median - t));
    lines.push(["remaining", `That is ${amount(median - t, box.unit)} more${day ? `, or ${day} counting from now` : ""}.`]);
  }
  lines.push(...chances);
  if (low < Infinity && !isFar(low)) lines.push(marked("low", `1 in 10 ${within} ${size(low)}`, low));
  if (high < Infinity && !isFar(high)) lines.push(marked("high", `9 in 10 ${within} ${size(high)}`, high));
  if (isFar(high) && !isFar(median)) lines.push(marked("high", `For 9 in 10 to end takes ${size(high)}`, high));
  if (totals.some(isFar)) {
    const watched = `No item was watched for more than ${amount(box.watched, box.unit)}.`;
    lines.push(["far", `Chance of ending by ${amount(floor, box.unit)}: ${percent(given.chanceBy(floor))}. ${watched}`]);
  }
  if (curve.endless) lines.push(["never", `Of those that get this far, ${percent(1 - given.chanceBy(Infinity))} never end.`]);
  if (lines.some(([, text]) => text.includes("[extrapolated]"))) {
    lines.push(["caveat", "Extrapolated: outside the finished totals in the data, so less sure."]);
  }
  return lines;
}

function mark(curve, t, total) {
  return t < curve.seen[0] || total > curve.seen[1] * (1 + 1e-6) ? " [extrapolated]" : "";
}

/** A deadline that cannot be read is refused on its own line, and the rest of the answer stands. */
function deadlineLines(box, curve, given, t, limit, date) {
  const lines = [];
  const chance = (words, total) => ["chance", `${words}: ${percent(given.chanceBy(total))}${mark(curve, t, total)}`];
  if (date && box.asksDate) {
    const end = new Date(`${date}T23:59:59.999`);
    const total = t + (end - Date.now()) / 1000 / box.seconds;
    lines.push(total > t ? chance(`Chance of finishing by the end of ${calendarDay(end)}`, total) : ["refusal", "Choose today or a later date."]);
  }
  try {
    const total = limit.trim() ? parseAmount(limit, box.unit) : null;
    if (total !== null) lines.push(chance(`Chance of a total under ${amount(total, box.unit, TYPED_DIGITS)}`, total));
  } catch (error) {
    lines.push(refused(error));
  }
  return lines;
}

function refused(error) {
  if (!(error instanceof Refusal)) throw error;
  return ["refusal", error.message];
}
