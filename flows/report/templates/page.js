/* Ties the boxes, the lists and the link to each other. */

const LINKED = ["t", "date", "limit", "rule"];

/** Brings a prior's box to life. Returns a function that fills it from the fields of a link. */
function connect(section) {
  const form = section.querySelector("form");
  const fields = form.elements;
  const box = JSON.parse(section.querySelector("script").textContent);
  const view = section.querySelector(".view");
  const whole = [...view.childNodes];
  const entry = () => ({
    ...Object.fromEntries(LINKED.map((name) => [name, fields[name].value])),
    group: fields.group.value === "0" ? "" : fields.group.selectedOptions[0].textContent,
  });

  function forecast(...warnings) {
    let lines;
    try {
      lines = answer(box, { ...entry(), place: fields.group.value });
    } catch (error) {
      lines = [refused(error)];
    }
    const span = ([className, text]) => Object.assign(document.createElement("span"), { className, textContent: `${text} ` });
    fields.answer.replaceChildren(...[...warnings, ...lines].map(span));
  }

  function showGroup() {
    const find = (place) => section.querySelector(`template[data-place="${place}"]`);
    const place = fields.group.value;
    view.replaceChildren(...(place === "0" ? whole : [(find(place) ?? find("other")).content.cloneNode(true)]));
  }

  function changed(field) {
    if (field === fields.group) showGroup();
    forecast();
    const filled = Object.entries(entry()).filter(([, value]) => value);
    history.replaceState(null, "", `#${section.id}?${new URLSearchParams(filled)}`);
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => changed(target));
  section.querySelector(".groups table")?.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    fields.group.value = target.value;
    changed(fields.group);
    form.scrollIntoView({ block: "nearest" });
  });
  form.hidden = false;
  forecast();

  return (link) => {
    form.reset();
    const usualRule = fields.rule.value;
    LINKED.filter((name) => link.has(name)).forEach((name) => (fields[name].value = link.get(name)));
    fields.rule.value ||= usualRule;
    const group = link.get("group");
    const option = [...fields.group.options].slice(1).find(({ textContent }) => textContent === group);
    fields.group.value = option?.value ?? "0";
    showGroup();
    forecast(...(group && !option ? [["refusal", `There is no group “${group}” here, so this is for all together.`]] : []));
  };
}

/** A link is #prior-NAME?t=3d&group=Bug. It names the group, so that it still holds when the page is made anew. */
function followLink() {
  const [, id, query] = location.hash.match(/^#([^?]*)\?(.*)/s) ?? [];
  const found = id?.replace("%40", "@");
  if (!fillers.has(found)) return;
  fillers.get(found)(new URLSearchParams(query));
  document.getElementById(found).scrollIntoView();
}

function filterRows({ target }) {
  const wanted = target.value.trim().toLowerCase();
  for (const row of target.parentElement.querySelectorAll("tbody tr")) {
    row.hidden = ![...row.querySelectorAll(".name, .words:not(.n)")].some((cell) => cell.textContent.toLowerCase().includes(wanted));
  }
}

/** By the reader's clock, since a page may be opened long after it was made. A year or a month counts from its end. */
function sayAge(time) {
  const end = time.dateTime.replace(/^\d{4}$/, "$&-12").replace(/^\d{4}-\d\d$/, "$&-28");
  const seconds = /^\d{4}-\d\d-\d\d/.test(end) ? (Date.now() - new Date(end)) / 1000 : NaN;
  const unit = ["years", "months", "days", "hours"].find((name) => seconds >= 2 * secondsIn(name));
  if (unit) time.append(`, ${Math.floor(seconds / secondsIn(unit))} ${unit} ago`);
}

const fillers = new Map([...document.querySelectorAll("section")].map((section) => [section.id, connect(section)]));
document.querySelectorAll("input[type=search]").forEach((field) => field.addEventListener("input", filterRows));
document.querySelectorAll("time").forEach(sayAge);
document.querySelectorAll("[data-after]").forEach((alert) => (alert.hidden = new Date(alert.dataset.after) > Date.now()));
addEventListener("hashchange", followLink);
followLink();
