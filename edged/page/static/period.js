// The messages of the period on show, and the requests that bring them.

import { DAY_S, seconds } from "./text.js";

const TIMEOUT_MS = 120000;

export async function ask(path, query = {}) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export class Period {
  constructor(productNames) {
    this.byProduct = new Map(productNames.map((name) => [name, []]));
  }

  // Oldest first. Each has gained `timeS`.
  of(product) {
    return this.byProduct.get(product) ?? [];
  }

  // A revision takes the place of the message of its time.
  add(messages) {
    for (const message of messages) {
      message.timeS = seconds(message.time);
      const list = this.of(message.product);
      const at = list.findLastIndex((one) => one.timeS < message.timeS) + 1;
      list.splice(at, Number(list[at]?.timeS === message.timeS), message);
    }
    const oldestS = this.newestS() - 2 * DAY_S;
    for (const [name, list] of this.byProduct) {
      this.byProduct.set(
        name,
        list.filter((message) => message.timeS > oldestS),
      );
    }
  }

  newestS() {
    return Math.max(...[...this.byProduct.values()].map((list) => list.at(-1)?.timeS ?? 0));
  }

  between(product, startS, endS) {
    return this.of(product).filter((message) => message.timeS > startS && message.timeS <= endS);
  }

  // The last message up to a time, unless it is older than `maxAgeS`.
  at(product, timeS, maxAgeS = 0) {
    const message = this.of(product).findLast((one) => one.timeS <= timeS);
    return message && timeS - message.timeS <= maxAgeS ? message : undefined;
  }
}
