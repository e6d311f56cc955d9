/* Amounts as `baserate predict` reads them. The units and the main patterns come from sources/values/units.py. */

const RULES = JSON.parse(document.getElementById("rules").textContent);
const DAY = 86400;
const [SECONDS, SCALES] = [RULES.seconds, RULES.scales].map((table) => new Map(Object.entries(table)));

/** What was typed has no answer. The message says why. */
class Refusal extends Error {}

/** One of Python's patterns, inside `around`. */
function pattern(name, around = "^(?:_)$", flags = "") {
  const source = RULES.patterns[name].replace("(?i)", "").replaceAll("[^\\W\\d]", "[\\p{L}_]");
  return new RegExp(around.replace("_", () => source), `u${flags}`);
}

function secondsIn(unit) {
  return SECONDS.get(unit.trim().toLowerCase());
}

/** Each script's digits lie in a run from 0 to 9. */
function westernDigit(digit) {
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - before - 1))) before++;
  return before % 10;
}

/** A typed amount, 0 or above, in the prior's unit. A plain number is in that unit already. */
function parseAmount(typed, unit) {
  let text = typed.normalize("NFKC").replace(/\p{Nd}/gu, westernDigit).trim().replace(/\s+/g, " ");
  if (pattern("thousands").test(text)) text = text.replaceAll(",", "");
  else if (/\d,\d/.test(text)) throw new Refusal(`The comma in “${typed}” can be read in two ways. Write it like 1234.5.`);
  const unsigned = text.replace(/^[-−+]/, "");
  const plain = unsigned.replace(/(\d)_(?=\d)/g, "$1");
  const isShort = text.length <= RULES.longest;
  let value = pattern("number").test(plain) ? Number(plain) : isShort ? quantity(unsigned, unit) : NaN;
  if (value === undefined && (value = duration(unsigned, unit)) >= 0) {
    if (!secondsIn(unit)) {
      throw new Refusal(`“${typed}” is a length of time, but these amounts ${unit ? `are in ${unit}` : "have no unit"}. Give a plain number.`);
    }
    value /= secondsIn(unit);
  }
  if (!Number.isFinite(value)) {
    const examples = secondsIn(unit) ? "90, 3d, 1h30m or 01:30:00" : "40 or 1.5k";
    throw new Refusal(`Cannot read “${typed}” as an amount${unit && ` in ${unit}`}. Write it like ${examples}.`);
  }
  if (value && /^[-−]/.test(text)) throw new Refusal(`“${typed}” is negative. Give 0 or a positive number.`);
  return value;
}

/** Money, or a number with a scale such as k; otherwise undefined. */
function quantity(text, unit) {
  const [found, before, number, word, after] = text.match(pattern("quantity")) ?? [];
  if (!found) return undefined;
  const isUnit = word.toLowerCase() === unit.toLowerCase() && !secondsIn(unit);
  if (["", "%"].includes(word) || pattern("currency").test(word) || isUnit) return Number(number);
  const isMinutes = !(before || after) && (secondsIn(unit) || (word === "m" && !unit));
  if (isMinutes && "mM".includes(word)) return undefined;
  const scale = SCALES.get(word.toLowerCase());
  const scaleOfUnit = SCALES.get(unit.match(/thousand|\w+illion/g)?.find((name) => SCALES.has(name))) ?? 1;
  return scale && (number * scale) / scaleOfUnit;
}

/** In seconds; NaN if the text is no length of time. */
function duration(typed, unit) {
  if (/^pt?\d/i.test(typed)) return isoDuration(typed.toUpperCase());
  let text = typed.replace(/(\dm)(?=\d)/gi, "$1 ").replace(pattern("months", "_", "gi"), "$1$2mo ").replaceAll("  ", " ");
  if (secondsIn(unit) >= secondsIn("months")) text = text.replace(/^([\d.]+ ?)m$/i, "$1mo");
  let total = 0;
  let size;
  for (let term; (term = text.match(pattern("term", "^_"))); text = text.slice(term[0].length)) {
    if (!(size = secondsIn(term[2]))) return NaN;
    total += term[1] * size;
  }
  if (!text) return size ? total : NaN;
  if ([3600, 60].includes(size) && /^[0-5]\d$/.test(text)) return total + (text * size) / 60;
  return total + clockTime(text, Boolean(size));
}

function isoDuration(text) {
  const terms = (letters) => [...letters].map((letter) => `(?:(\\d+(?:\\.\\d+)?)${letter})?`).join("");
  const [found, ...counts] = text.match(`^P${terms("YMWD")}(?:T${terms("HMS")})?$`) ?? [];
  const sizes = ["years", "months", "weeks", "days", "hours", "minutes", "seconds"].map(secondsIn);
  return found ? sizes.reduce((total, size, place) => total + size * (counts[place] ?? 0), 0) : NaN;
}

function clockTime(text, startsWithHours) {
  const [found, days, first, second, third] = text.match(pattern("clock")) ?? [];
  if (!found) return NaN;
  if (third || days) return (days ?? 0) * DAY + first * 3600 + second * 60 + Number(third ?? 0);
  if (!startsWithHours && !second.includes(".")) {
    throw new Refusal(`“${text}” may be hours:minutes or minutes:seconds. Write it like 1h30m or 01:30:00.`);
  }
  return (first * 60 + Number(second)) * (startsWithHours ? 60 : 1);
}
