// The inputs, and the one request that is wanted at a time. The service reads every file.

import { byId } from "./dom.js";
import { showComparison, showExplanation } from "./results.js";
import { Refusal, get, post } from "./service.js";

const form = byId("form");
const results = byId("results");
const settings = get("page/settings.json").catch(() => ({}));
const value = (id) => byId(id).value.trim();

let rateFile = null;
let reading = Promise.resolve(true); // whether the statement files being read were readable
let current = new AbortController();

/** Drops the request in flight, whose answer would no longer match the inputs. */
function supersede(status) {
  current.abort();
  current = new AbortController();
  results.classList.add("stale");
  byId("status").textContent = status;
  byId("error").textContent = "";
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  return current.signal;
}

function edited() {
  supersede(results.hidden ? "" : "The inputs have changed. Press Nowcast to update the answer.");
}

function fail(error) {
  supersede("");
  results.hidden = true;
  byId("welcome").hidden = false;
  byId("error").textContent = error.message;
  byId("error").scrollIntoView({ block: "nearest" });
  const input = form.elements[error.field === "rates" ? "rate_history" : error.field];
  if (!input) return;
  if (byId("options").contains(input)) byId("options").open = true;
  input.closest(".field")?.removeAttribute("hidden");
  input.setAttribute("aria-invalid", "true");
  input.focus({ preventScroll: true });
}

async function request(signal) {
  if (!value("statement")) throw new Refusal("Paste or drop a statement.", "statement");
  if (!rateFile && !value("rate_history")) {
    throw new Refusal("Paste or drop the overnight rates.", "rate_history");
  }
  const rates = rateFile ?? new Blob([byId("rate_history").value]);
  const column = new URLSearchParams({ column: value("column") });
  const { rate_history, bank } = await post(`read/rates?${column}`, rates, value("key"), signal);
  const body = { statement: byId("statement").value, rate_history };
  for (const input of byId("options").querySelectorAll("input, select")) {
    if (input.id === "column" || !input.value) continue;
    body[input.id] = input.type === "number" ? input.valueAsNumber : input.value;
  }
  return { body, ratesBank: bank };
}

async function nowcast() {
  if (!(await reading)) return;
  const signal = supersede("Reading…");
  try {
    const { body, ratesBank } = await request(signal);
    const previous_statement = value("previous_statement") ? byId("previous_statement").value : null;
    const explanation = await post("explain", { ...body, previous_statement }, value("key"), signal);
    if (ratesBank && ratesBank !== explanation.nowcast.bank) {
      const message = `The rates are the ${ratesBank.toUpperCase()}'s, and the text is another bank's.`;
      throw new Refusal(message, "rate_history");
    }
    showExplanation(explanation);
    results.classList.remove("stale");
    results.hidden = false;
    byId("welcome").hidden = true;
    byId("status").textContent = "";
    results.focus({ preventScroll: true });
    results.scrollIntoView();
    if ((await settings).compare) showComparison(post("compare", body, value("key"), signal), signal);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

function chooseRateFile(file) {
  rateFile = file;
  byId("rate-file-name").textContent = file?.name ?? "";
  byId("rate-file").hidden = !file;
  byId("rate_history").hidden = Boolean(file);
  edited();
}

async function readStatement(box, file) {
  box.value = ""; // the old text must not be answered in place of a file that fails
  supersede(`Reading ${file.name}…`);
  try {
    box.value = (await post("read/statement", file, value("key"))).statement;
    edited();
    return true;
  } catch (error) {
    fail(new Refusal(`${file.name}: ${error.message}`, error.field === "key" ? "key" : box.id));
    return false;
  }
}

function open(box, file) {
  if (box.id === "rate_history") return chooseRateFile(file);
  const queued = reading.then(async (readable) => (await readStatement(box, file)) && readable);
  reading = queued;
  queued.then(() => {
    if (reading === queued) reading = Promise.resolve(true);
  });
}

async function loadExample() {
  const example = await get("page/example.json");
  await reading;
  const key = byId("key").value;
  form.reset();
  chooseRateFile(null);
  for (const [id, text] of Object.entries({ ...example, key })) byId(id).value = text;
  await nowcast();
}

for (const zone of document.querySelectorAll("[data-drop]")) {
  const box = zone.querySelector("textarea");
  const picker = zone.querySelector("[type=file]");
  picker.addEventListener("change", () => {
    if (picker.files.length) open(box, picker.files[0]);
    picker.value = ""; // so that the same file can be chosen again
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer: { files } }) => {
    zone.classList.remove("over");
    if (files.length) open(box, files[0]);
  });
}

// A browser would leave the page to show a dropped file.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

form.addEventListener("input", edited);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  nowcast();
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
byId("example").addEventListener("click", () => loadExample().catch(fail));
byId("rate-file-remove").addEventListener("click", () => {
  chooseRateFile(null);
  byId("rate_history").focus();
});
if ((await settings).needs_key) byId("key-field").hidden = false;
