// Sets up a program's globals, and returns the functions that drive it. Time and random numbers depend only on what is
// passed in, so that a replay takes the same course.
(host, time, seed) => {
  const { parse, stringify, rawJSON, isRawJSON } = JSON;
  const waiting = new Map();
  let asked = 0;
  let hasLogged = false;

  // The clock moves only when a call ends.
  const RealDate = Date;
  const dates = RealDate.prototype;
  globalThis.Date = dates.constructor = new Proxy(RealDate, {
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
  for (const name of ["performance", "WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer"]) {
    delete globalThis[name];
  }

  // The engine has no locales or time zones, and would ignore the arguments that name them.
  const refuseLocales = (prototype, name, method = prototype[name], ownArguments = 0) => {
    const value = function (...values) {
      if (values.slice(ownArguments).some((value) => value !== undefined)) {
        throw new RangeError(
          `${name} takes no locale or options here, as there is no Intl and the only time zone is UTC; ` +
            "use toISOString, toFixed or arithmetic",
        );
      }
      return method.apply(this, values);
    };
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  };
  refuseLocales(dates, "toLocaleString", dates.toString);
  refuseLocales(dates, "toLocaleDateString", dates.toDateString);
  refuseLocales(dates, "toLocaleTimeString", dates.toTimeString);
  for (const type of [Number, BigInt, Array, Object.getPrototypeOf(Int8Array)]) {
    refuseLocales(type.prototype, "toLocaleString");
  }
  refuseLocales(String.prototype, "toLocaleLowerCase");
  refuseLocales(String.prototype, "toLocaleUpperCase");
  refuseLocales(String.prototype, "localeCompare", String.prototype.localeCompare, 1);

  // JSON into the program.
  const withExactIntegers = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

  JSON.parse = (text, reviver) => parse(text, reviver ?? (/\d{16}/.test(text) ? withExactIntegers : undefined));

  // JSON out of the program. Its own text may become an input, where a null in a number's place would pass.
  JSON.stringify = (value, replacer, space) => {
    function checked(key, given) {
      const member = typeof replacer === "function" ? replacer.call(this, key, given) : given;
      if (typeof member !== "number" || Number.isFinite(member)) return member;
      throw new TypeError(`\`${key}\` is ${member}, which JSON cannot hold`);
    }
    return stringify(value, Array.isArray(replacer) ? replacer : checked, space);
  };
  BigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };
  const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
  const plain = (value) => {
    if (typeof value !== "object") return value;
    if (value instanceof Map) {
      return [...value.keys()].some((key) => typeof key === "object") ? [...value] : Object.fromEntries(value);
    }
    if (value instanceof Set) return [...value];
    if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf();
    return value;
  };
  // Names a value that JSON would silently turn into null, `{}` or nothing.
  const lostInJson = (value, original) => {
    switch (typeof value) {
      case "number":
        return Number.isFinite(value) ? undefined : String(value);
      case "function":
      case "symbol":
        return `a ${typeof value}`;
      case "object":
        if (value === null) return original instanceof RealDate ? "an invalid Date" : undefined;
        if (Array.isArray(value) || isRawJSON(value) || tagOf(value) === "Object") return undefined;
        return value instanceof Promise ? "a Promise that was not awaited" : `an object of type ${tagOf(value)}`;
    }
  };
  function asInput(key, given) {
    const value = plain(given);
    const lost = value === undefined && Array.isArray(this) ? "undefined" : lostInJson(value, this[key]);
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    if (lost === undefined && !isRounded) return value;
    const place = Array.isArray(this) ? `item ${key} of a list` : key === "" ? "the input" : `\`${key}\``;
    if (isRounded) {
      throw new RangeError(`${place} is past 2^53, so it may have lost digits; write it as a BigInt, such as 123n, or as text`);
    }
    throw new TypeError(`${place} is ${lost}, which JSON cannot hold, so the call was not sent`);
  }
  // A result or a log is only read, so it says in words what JSON cannot hold.
  function asOutput(key, given) {
    const value = plain(given);
    if (value instanceof Error) return { message: value.message, ...value };
    if (ArrayBuffer.isView(value)) return Array.from(value);
    const lost = lostInJson(value, this[key]);
    if (lost === undefined) return value;
    return typeof value === "number" ? lost : `(${lost})`;
  }
  const json = (value) => stringify(value, asOutput) ?? "null";
  const text = (value) => {
    try {
      return typeof value === "object" && !(value instanceof Error) ? json(value) : String(value);
    } catch {
      return "(a value that cannot be shown)";
    }
  };

  const log = (...values) => {
    hasLogged = true;
    host.log(values.map(text).join(" ").slice(0, 10000).toWellFormed());
  };
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // A forgotten `await` would otherwise give undefined, and so leave a filter out of the next call.
  for (const name of ["body", "status"]) {
    Object.defineProperty(Promise.prototype, name, {
      get() {
        throw new TypeError(`a Promise has no \`${name}\`; await it first`);
      },
    });
  }

  // `inputs.map(tools.name)` also passes an index and the list.
  const isCallback = ([index, list]) => typeof index === "number" && Array.isArray(list);
  const ask = (name, all) => (input = {}, ...further) => {
    // It is made here, so that its stack has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      try {
        if (further.some((value) => value !== undefined) && !isCallback(further)) {
          throw new TypeError("a tool takes one object with all its inputs, so the call was not sent");
        }
        host.ask(name.toWellFormed(), all, stringify(input, asInput) ?? "null");
      } catch (fault) {
        // The host never hears of this call, so the log is its only trace if the program catches the error.
        host.log(`${name}: ${text(fault)}`.slice(0, 300).toWellFormed());
        throw fault;
      }
      waiting.set(asked++, { resolve, reject, error });
    });
  };
  const tool = (name) => Object.assign(ask(name, false), { all: ask(name, true) });
  const isName = (name) => typeof name === "string" && name !== "then" && name !== "toJSON";
  globalThis.tools = new Proxy({}, { get: (_, name) => (isName(name) ? tool(name) : undefined) });

  const fail = (error, note = "") => {
    const line = /program:(\d+)/.exec(error?.stack)?.[1] ?? "";
    host.fail(text(error).slice(0, 2000).toWellFormed() + note, line);
  };
  const finish = (value, code) => {
    const didNothing = value === undefined && asked === 0 && (!hasLogged || code.includes("tools")) && /\bfunction\b|=>/.test(code);
    if (didNothing || typeof value === "function") {
      throw "the program has a function that it never calls or never awaits; write `return await main()`";
    }
    host.finish(json(value));
  };
  return {
    start: (body, source, code) => {
      if (`(${body})` !== source) throw new SyntaxError("the code has a `}` that closes nothing");
      body()
        .then((value) => finish(value, code))
        .catch((error) => fail(error));
    },
    settle: (call, isError, result, hasLongDigits, now) => {
      const { resolve, reject, error } = waiting.get(call);
      waiting.delete(call);
      time = now;
      try {
        const value = hasLongDigits ? parse(result, withExactIntegers) : parse(result);
        if (isError) reject(Object.assign(error, value));
        else resolve(value);
      } catch (fault) {
        reject(fault);
      }
    },
    fail,
    failUnhandled: (error) => fail(error, " (nothing awaited or caught this)"),
  };
};
