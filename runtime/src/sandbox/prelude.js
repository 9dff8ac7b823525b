// Sets a program's globals up, and gives the two functions that drive it. Time and random numbers depend only on what
// is passed in, so that a replay takes the same course.
(host, time, seed) => {
  const { parse, stringify, rawJSON } = JSON;
  const waiting = new Map();
  let asked = 0;

  const RealDate = Date;
  const { parse: parseDate, UTC, prototype: dates } = RealDate;
  const instant = (values) =>
    values.length > 1 ? UTC(...values) : typeof values[0] === "string" ? RealDate.parse(values[0]) : values[0];
  globalThis.Date = dates.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(time).toString(),
    construct: (target, values, made) => Reflect.construct(target, [values.length ? instant(values) : time], made),
  });
  RealDate.now = () => time;

  // Local time is UTC, as the process that replays a program may be in another zone.
  RealDate.parse = (given) => {
    const text = String(given).trim();
    const isZoned = /^[+-]?\d+(-\d\d){0,2}$|(\d ?Z|GMT|UTC?|\b[ECMPW]E?[SD]?T|:\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?)\b/i.test(text);
    return parseDate(isZoned ? text : text + (/\dT\d/.test(text) ? "Z" : " UTC"));
  };
  for (const unit of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    dates["get" + unit] = dates["getUTC" + unit];
    dates["set" + unit] = dates["setUTC" + unit];
  }
  delete dates.getYear;
  delete dates.setYear;
  dates.getTimezoneOffset = () => 0;
  const written = (form) => function () {
    return this.toUTCString().replace(/^(\w+), (\d+) (\w+) (\S+) (\S+) GMT$/, form);
  };
  dates.toString = dates.toLocaleString = written("$1 $3 $2 $4 $5 GMT+0000");
  dates.toDateString = dates.toLocaleDateString = written("$1 $3 $2 $4");
  dates.toTimeString = dates.toLocaleTimeString = written("$5 GMT+0000");

  // SplitMix64.
  let state = BigInt("0x" + seed);
  const mix = (bits, shift, factor) => BigInt.asUintN(64, (bits ^ (bits >> shift)) * factor);
  Math.random = () => {
    state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
    return Number(mix(mix(mix(state, 30n, 0xbf58476d1ce4e5b9n), 27n, 0x94d049bb133111ebn), 31n, 1n) >> 11n) / 2 ** 53;
  };
  for (const name of ["performance", "WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer"]) delete globalThis[name];

  // The engine would call it where an interruption is lost.
  Object.defineProperty(Error, "prepareStackTrace", { value: undefined, writable: false, configurable: false });

  BigInt.prototype.toJSON = function () { return rawJSON(String(this)); };
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const plain = (_, value) => (value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value);
  const json = (value) => stringify(value, plain) ?? "null";
  // Such a number has lost digits already, so an id would name something else.
  const unrounded = (key, value) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return plain(key, value);
    throw new RangeError(`\`${key}\` is past 2^53, so it may have lost digits; write it as a BigInt, such as 123n, or as text`);
  };
  const text = (value) => {
    try {
      return typeof value === "object" && !(value instanceof Error) ? json(value) : String(value);
    } catch {
      return "(a value that cannot be shown)";
    }
  };

  const log = (...values) => host.log(values.map(text).join(" ").slice(0, 10000).toWellFormed());
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  const ask = (name, all) => (input = {}) => {
    // It is made here, so that its stack has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      host.ask(name.toWellFormed(), all, stringify(input, unrounded) ?? "null");
      waiting.set(asked++, { resolve, reject, error });
    });
  };
  const tool = (name) => Object.assign(ask(name, false), { all: ask(name, true) });
  const isName = (name) => typeof name === "string" && name !== "then" && name !== "toJSON";
  globalThis.tools = new Proxy({}, { get: (_, name) => (isName(name) ? tool(name) : undefined) });

  const fail = (error) => {
    const line = /program:(\d+)/.exec(error?.stack)?.[1] ?? "";
    host.fail(text(error).slice(0, 2000).toWellFormed(), line);
  };
  return {
    start: (body, source) => {
      if (`(${body})` !== source) throw new SyntaxError("the code has a `}` that closes nothing");
      body().then((value) => host.finish(json(value))).catch(fail);
    },
    fail,
    settle: (call, isError, reply, hasLongDigits, now) => {
      const { resolve, reject, error } = waiting.get(call);
      waiting.delete(call);
      time = now;
      try {
        const value = hasLongDigits ? parse(reply, exact) : parse(reply);
        isError ? reject(Object.assign(error, value)) : resolve(value);
      } catch (fault) {
        reject(fault);
      }
    },
  };
};
