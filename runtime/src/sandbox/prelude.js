// Sets a program's globals up, and gives the two functions that drive it. Time and random numbers depend only on what
// is passed in, so that a replay takes the same course.
(host, time, seed) => {
  const { parse, stringify, rawJSON } = JSON;
  const waiting = new Map();
  let asked = 0;

  const RealDate = Date;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(time).toString(),
    construct: (target, values, made) => Reflect.construct(target, values.length ? values : [time], made),
  });
  RealDate.now = () => time;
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
      host.ask(name.toWellFormed(), all, json(input));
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
