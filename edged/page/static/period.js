// The messages of the period on show, and the requests that bring them.

import { DAY_S, seconds } from "./text.js";

export const CALIBRATION_S = 30 * DAY_S;
const SILENCE_MS = 10000;
const TIMEOUT_MS = 120000;

// `onSilence` is called if the answer is slow to begin. It may still come: the station may be busy.
export async function ask(path, query, onSilence = () => {}) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const timer = setTimeout(onSilence, SILENCE_MS);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal }).finally(
    () => clearTimeout(timer),
  );
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

export class Refusal extends Error {}

export class Period {
  // `scheduled` names the products that are not made at every step.
  constructor(productNames = [], scheduled = []) {
    this.byProduct = new Map(productNames.map((name) => [name, []]));
    this.scheduled = scheduled;
  }

  // Oldest first. Each has gained `timeS`.
  of(product) {
    return this.byProduct.get(product) ?? [];
  }

  has(product) {
    return this.of(product).length > 0;
  }

  // A message takes the place of a lower revision of its time. Release 0.1.0 sends no revision.
  add(messages) {
    for (const message of messages) {
      message.timeS = seconds(message.time);
      const list = this.of(message.product);
      const at = list.findLastIndex((one) => one.timeS < message.timeS) + 1;
      if (list[at]?.timeS !== message.timeS) list.splice(at, 0, message);
      else if ((message.revision ?? 0) >= (list[at].revision ?? 0)) list[at] = message;
    }
    const newestS = this.newestS();
    for (const [name, list] of this.byProduct) {
      const oldestS = newestS - (name === "calibration" ? CALIBRATION_S : 2 * DAY_S);
      while (list[0]?.timeS <= oldestS) list.shift();
    }
  }

  // The first and last time with data. Scheduled products count only where there are no others.
  span() {
    const names = [...this.byProduct.keys()].filter((name) => this.has(name));
    const stepped = names.filter((name) => !this.scheduled.includes(name));
    const lists = (stepped.length ? stepped : names).map((name) => this.of(name));
    return [
      Math.min(...lists.map((list) => list[0].timeS)),
      Math.max(0, ...lists.map((list) => list.at(-1).timeS)),
    ];
  }

  newestS() {
    return this.span()[1];
  }

  between(product, startS, endS) {
    return this.of(product).filter((message) => message.timeS > startS && message.timeS <= endS);
  }

  // The last message up to a time that passes `test`, unless it is older than `maxAgeS`.
  at(product, timeS, maxAgeS = 0, test = () => true) {
    const message = this.of(product).findLast((one) => one.timeS <= timeS && test(one));
    return message && timeS - message.timeS <= maxAgeS ? message : undefined;
  }
}
