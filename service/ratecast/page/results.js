// An answer from /explain, as the page shows it.

import { historyChart } from "./chart.js";
import { byId, fill, h } from "./dom.js";

const MARKS = { up: "▲", stable: "■", down: "▼", hawkish: "▲", neutral: "■", dovish: "▼" };
const PREFERENCES = { higher: "for a higher rate", lower: "for a lower rate", other: "on other grounds" };
const RATES = {
  federal_funds_target: "Federal funds target",
  deposit_facility: "Deposit rate",
  main_refinancing: "Main refinancing rate",
};
const STAGES = { preprocess: "Reading", queue: "Queue", inference: "Network" };
const DRIVERS = 4;

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const percent = (p) => (p < 0.005 ? "<1%" : p >= 0.995 ? ">99%" : `${Math.round(100 * p)}%`);
const signed = (x) => (Math.abs(x) < 0.005 ? "" : x > 0 ? "+" : "−") + Math.abs(x).toFixed(2);
const milliseconds = (ms) => `${ms.toLocaleString("en", { maximumSignificantDigits: ms < 10 ? 2 : 3 })} ms`;
const timing = (name, ms, longest) => bar(name, ms / longest, milliseconds(ms));
const show = (id, ...children) => fill(byId(id), children);

export function showExplanation({ nowcast, sentences, dissents, redline, rate_history }) {
  const { next_meeting: ahead, stance, latency_ms: latency, model } = nowcast;
  show("warnings", nowcast.warnings.map(({ message }) => h("li", h("b", "Warning. "), message)));
  show("decision", decision(nowcast.decision, dissents));
  show("week", odds(nowcast, percent(nowcast.probabilities[nowcast.label])), note(nowcast.target));
  show("next-meeting", odds(ahead, percent(ahead.probabilities[ahead.label])), note(ahead.target));
  show("stance", odds(stance, signed(stance.score)), note(stanceChange(redline)));

  byId("sentences-card").hidden = byId("drivers-card").hidden = !sentences.length;
  const paragraphs = Map.groupBy(sentences, ({ paragraph }) => paragraph);
  show("sentences", [...paragraphs.values()].map((group) => h("p", group.map(sentence))));
  show("drivers", drivers(sentences, nowcast.network_probabilities));

  byId("redline-card").hidden = !redline;
  show("redline", redline && redlineParagraphs(redline.segments));
  show("similarity", redline && `${Math.floor(100 * redline.similarity)}% of the words are in common.`);

  show("history", historyChart(rate_history, nowcast.history_through));
  show(
    "latency",
    h("p.headline", milliseconds(latency.total), " ", h("small", "in the service, with reasons")),
    h("div.bars", Object.entries(STAGES).map(([stage, name]) => timing(name, latency[stage], latency.total))),
  );
  show("comparison");
  show(
    "provenance",
    `${nowcast.bank.toUpperCase()} ${nowcast.kind.replace("_", " ")}, `,
    `${nowcast.tokens.toLocaleString("en")} tokens. `,
    `Model ${model.id} on ${model.engine}, trained through ${model.trained_through}.`,
    nowcast.in_sample && h("b", " This release falls inside the training period."),
  );
}

/** Longformer takes seconds, so its time follows the answer. If it fails, the answer stands. */
export async function showComparison(pending, signal) {
  show("comparison", note("timing Longformer…"));
  const shown = await pending.then(comparison, (error) => note(`no comparison: ${error.message}`));
  if (!signal.aborted) show("comparison", shown);
}

function comparison({ hyena, longformer, ratio }) {
  const slowest = Math.max(hyena.latency_ms, longformer.latency_ms);
  const row = (name, { latency_ms }) => timing(name, latency_ms, slowest);
  const sizes = [hyena, longformer].map(({ parameters }) => `${(parameters / 1e6).toFixed(1)}M`);
  const verdict =
    ratio === null
      ? "one of them had to cut the text short, so there is no ratio"
      : `Longformer takes ${ratio.toLocaleString("en", { maximumSignificantDigits: 3 })} times as long`;
  return [
    h("div.bars", row("Hyena", hyena), row("Longformer", longformer)),
    note(`a nowcast alone: ${verdict}. Parameters: ${sizes.join(" and ")}`),
  ];
}

function note(text) {
  return h("p.note", capital(text), /[.…]$/.test(text) ? "" : ".");
}

function bar(label, share, figure, tone = "plain") {
  const filled = h(`i.${tone}`);
  filled.style.width = `${100 * share}%`;
  return [h("span", label), h("span.track", filled), h("span.figure", figure)];
}

function odds({ label, probabilities }, figure) {
  const rows = Object.entries(probabilities).map(([name, p]) => bar(capital(name), p, percent(p), name));
  return [
    h("p.headline", h(`span.mark.${label}`, MARKS[label]), capital(label), " ", h("small", figure)),
    h("div.bars", rows),
  ];
}

function decision(read, dissents) {
  if (!read) return [h("p.headline", "None"), note("this text announces no decision")];
  const { action, change_bp } = read;
  const sides = ["for", "against"].filter((side) => read[`votes_${side}`] !== null);
  const votes = sides.map((side) => `${read[`votes_${side}`]} ${side}`).join(", ");
  const bounds = new Set([read.lower_bp, read.upper_bp].filter((bp) => bp !== null));
  const level = [...bounds].map((bp) => (bp / 100).toFixed(2)).join(" to ");
  return [
    h("p.headline", capital(action), change_bp ? ` ${Math.abs(change_bp)} bp` : ""),
    level && h("p", `${RATES[read.rate] ?? "Policy rate"} `, h("b", `${level}%`)),
    votes && h("p", "Votes ", h("b", votes)),
    h("ul.note", dissents.map(({ name, preferred }) => h("li", `${name} dissented ${PREFERENCES[preferred]}`))),
  ];
}

function stanceChange(redline) {
  if (!redline?.previous_stance) return "the score is hawkish less dovish";
  return `a change of ${signed(redline.stance_change)} from the previous statement's ${signed(redline.previous_stance.score)}`;
}

function sentence({ text, stance }) {
  if (!stance) return h("span.sentence", text, " ");
  const mark = stance.label === "neutral" ? "" : MARKS[stance.label];
  const score = h("small.score", h("span.unseen", `${stance.label} `), mark, signed(stance.score));
  return [h(`span.sentence.${stance.label}`, text), "\u00a0", score, " "];
}

function redlineParagraphs(segments) {
  const paragraphs = [[]];
  for (const { change, text } of segments) {
    text.split("\n").forEach((piece, index) => {
      // A removed passage that ended its paragraph does not end the one that replaces it.
      if (index && change !== "removed") paragraphs.push([]);
      const tag = { added: "ins", removed: "del" }[change];
      const gap = change === "removed" || piece.endsWith(" ") ? " " : "";
      if (piece) paragraphs.at(-1).push(tag ? [h(tag, piece.trim()), gap] : piece);
    });
  }
  return paragraphs.map((pieces) => h("p", pieces));
}

function drivers(sentences, network) {
  const [label, chance] = Object.entries(network).sort((a, b) => b[1] - a[1])[0];
  const size = (phrase) => Math.abs(phrase.contribution[label]);
  const top = sentences.flatMap(({ phrases }) => phrases).sort((a, b) => size(b) - size(a)).slice(0, DRIVERS);
  const rows = top.map((phrase) => {
    const push = phrase.contribution[label];
    return bar(phrase.text, size(phrase) / size(top[0]), signed(push), push > 0 ? label : "against");
  });
  return [
    h("div.bars.phrases", rows),
    note(
      `each phrase's push, in logits, towards the network's own ${percent(chance)} for “${label}” this` +
        " week. Where a decision could be read, the odds above follow that instead",
    ),
  ];
}
