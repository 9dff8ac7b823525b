//! A program does what its code says, or fails and says why.

use super::{requests, run, running, shop};
use crate::prelude::*;

#[tokio::test]
async fn a_value_that_json_would_lose_is_not_sent() {
    let server = Mock::ok().await;
    let session = session_of(running(notes(&server.url)));
    for (value, words) in [
        ("Number('12,50')", "`text` is NaN"),
        ("1 / 0", "`text` is Infinity"),
        ("{ deep: [1, -1 / 0] }", "item 1 of a list is -Infinity"),
        ("new Number(NaN)", "is NaN"),
        ("new Map([['cents', NaN]])", "`cents` is NaN"),
        ("new Set([NaN])", "is NaN"),
        ("{ toJSON: () => NaN }", "is NaN"),
        ("new Date('soon')", "an invalid Date"),
        ("[undefined]", "is undefined"),
        ("Promise.resolve(1)", "not awaited"),
        ("'a'.toUpperCase", "a function"),
        ("Symbol()", "a symbol"),
        ("/a/", "RegExp"),
        ("[1].values()", "Iterator"),
        ("new Float64Array([NaN])", "Float64Array"),
    ] {
        let code = format!("await tools.api__write({{ text: {value} }})");
        assert_has(run(&session, &code).await.failed(), &["line 1", words]);
    }
    assert_eq!(server.count(), 0);

    let code = "class Note { a = null; b = undefined; c = new Date(0); d = new Set([1n]); e = 'NaN' }
        await tools.api__write({ text: 'a' });
        return [(await tools.echo(new Note())), { mean: 0 / 0 }, Promise.resolve(), new Error('no')]";
    let echo =
        async |_: Context, input: std::collections::BTreeMap<String, Value>| Ok(json!(input));
    let echo = toolwire::LocalTool::new("echo", "Echoes.", echo);
    let session = session_of(running(notes(&server.url)).tool(echo));
    assert_eq!(
        run(&session, code).await.done()["result"],
        json!([
            { "a": null, "c": "1970-01-01T00:00:00.000Z", "d": [1], "e": "NaN" },
            { "mean": "NaN" },
            "(a Promise that was not awaited)",
            { "message": "no" },
        ])
    );
}

#[tokio::test]
async fn a_rejection_that_nothing_handles_is_an_error() {
    let (_server, connection) = shop().await;
    let session = session_of(running(connection));
    for (code, words) in [
        ("tools.api__re_fund({ id: 1234567890123456789 })", "2^53"),
        ("tools.api__re_fund({ id: 'x' })", "api__re-fund"),
        ("tools.api__re_fund({ id: 422 })", "422"),
        (
            "tools.api__get({ id: 1 }).then(it => it.no.such)",
            "TypeError",
        ),
        (
            "[1].forEach(async (id) => { await 0; throw new Error('late'); })",
            "late",
        ),
        (
            "Promise.reject(new Error('first')); Promise.reject(new Error('second'))",
            "first",
        ),
    ] {
        let error = run(&session, &format!("{code}; return 'refunded'"))
            .await
            .failed();
        assert_has(error, &[words, "nothing awaited or caught this"]);
    }
    let thrown = run(
        &session,
        "queueMicrotask(() => { throw new Error('job') }); return 1",
    )
    .await;
    assert_has(thrown.failed(), &["job"]);

    for handled in [
        "const early = tools.api__get({ id: 404 }); await tools.api__get({ id: 1 }); await tools.api__get({ id: 2 });
         try { await early } catch {}",
        "await Promise.all([404, 405].map(id => tools.api__get({ id }))).catch(() => {})",
        "await Promise.allSettled([tools.api__get({ id: 404 })])",
        "await Promise.any([404, 1].map(id => tools.api__get({ id })))",
        "try { await (async () => { throw 1 })() } catch {}",
    ] {
        let reply = run(&session, &format!("{handled}; return 1")).await.done();
        assert_eq!(reply["result"], 1, "{handled}");
    }
}

#[tokio::test]
async fn a_function_or_a_fence_is_run_once() {
    let (server, connection) = shop().await;
    let session = session_of(running(connection));
    let body = "return (await tools.api__get({ id: 1 })).status;";
    for form in [
        "async () => { BODY }",
        "// Reads.\nasync (tools) => { BODY };\n// Done.",
        "async ({ tools }) => { BODY }",
        "async tools => { BODY }",
        "(async () => { BODY })",
        "async () => (await tools.api__get({ id: 1 })).status",
        "async function () { BODY }",
        "async function main() { const text = `${1}}${`{`}`; BODY }",
        "export default async function main() { BODY }",
        "const main = async () => { BODY };",
        "(async () => { BODY })();",
        "await (async function () { BODY })()",
        "async function main() { BODY }\nmain();",
        "const main = async () => { BODY }\nawait main()",
        "```js\nBODY\n```",
        "\n```JavaScript\r\nBODY\r\n```\n",
        "```\nBODY\n```",
        "```BODY```",
        "````js\nasync () => { const fence = '```'; BODY }\n````",
        // These are bodies that only start with a function.
        "async function get() { BODY }\nreturn await get()",
        "const get = async () => { BODY }\nconst status = await get(); return status",
        "function same(it) { return it }\n[1].map(same); BODY",
        "const same = it => it\nBODY",
    ] {
        let reply = run(&session, &form.replace("BODY", body)).await.to_model();
        assert_eq!(
            (&reply["result"], server.take().len()),
            (&json!(200), 1),
            "{form}: {reply}"
        );
    }
    for (form, words) in [
        ("async function refund(id) { BODY }", "never calls"),
        ("async (id, tools) => { BODY }", "never calls"),
        (
            "function helper() {}\nasync function main() { BODY }",
            "never calls",
        ),
        ("return async () => { BODY }", "never calls"),
        ("```js\nBODY", "one whole Markdown block"),
        (
            "```js\nBODY\n```\n```js\nBODY\n```",
            "one whole Markdown block",
        ),
        ("```js\n\ntools.api__lsit()\n```", "line 3"),
        ("\n```js\n// One.\nasync () => {\nnull.a }\n```", "line 5"),
    ] {
        assert_has(
            run(&session, &form.replace("BODY", body)).await.failed(),
            &[words],
        );
    }
    assert_eq!(requests(&server), [""; 0]);
}

#[tokio::test]
async fn a_locale_or_time_zone_is_refused_and_local_time_is_utc() {
    let session = session_of(Registry::builder().programs(toolwire::ModelOutput::default()));
    for code in [
        "new Date(0).toLocaleDateString('en-CA', { timeZone: 'America/New_York' })",
        "new Date(0).toLocaleTimeString(undefined, { timeZone: 'Asia/Tokyo' })",
        "new Date(0).toLocaleString('de')",
        "(1234.5).toLocaleString('en-US', { style: 'currency', currency: 'USD' })",
        "(1234n).toLocaleString('de')",
        "[new Date(0)].toLocaleString('de')",
        "new Int8Array(1).toLocaleString('ar')",
        "'I'.toLocaleLowerCase('tr')",
        "'i'.toLocaleUpperCase('tr')",
        "'10'.localeCompare('9', undefined, { numeric: true })",
        "new Intl.DateTimeFormat('en')",
    ] {
        assert_has(
            run(&session, &format!("return {code}")).await.failed(),
            &["line 1", "Intl"],
        );
    }
    let code = "const day = new Date(2026, 2, 1, 2);
        return [day.toISOString(), day.getHours(), day.getTimezoneOffset(), `${day}`, day.toLocaleDateString(),
            Date.parse('2026-03-01T02:00') - day, 'a'.localeCompare('b'), [1, 2].toLocaleString()]";
    assert_eq!(
        run(&session, code).await.done()["result"],
        json!([
            "2026-03-01T02:00:00.000Z",
            2,
            0,
            "Sun Mar 01 2026 02:00:00 GMT+0000",
            "Sun Mar 01 2026",
            0,
            -1,
            "1,2"
        ])
    );
}

#[tokio::test]
async fn a_slip_that_would_change_an_input_in_silence_throws() {
    let (server, connection) = shop().await;
    let session = session_of(running(connection));
    for (code, words) in [
        (
            "await tools.api__re_fund({}, { id: 1 })",
            "takes one object",
        ),
        (
            "await tools.api__re_fund({ id: Promise.resolve().body })",
            "await it first",
        ),
        (
            "await tools.api__re_fund(JSON.stringify({ id: NaN }))",
            "`id` is NaN",
        ),
        (
            "console.log(1); async function main() { await tools.api__re_fund({ id: 1 }) }",
            "never calls",
        ),
    ] {
        assert_has(run(&session, code).await.failed(), &[words]);
    }
    let caught = run(
        &session,
        "await Promise.allSettled([tools.api__re_fund({ id: NaN })])",
    )
    .await;
    assert_has(&caught.done()["logs"], &["api__re_fund", "not sent"]);
    assert_eq!(server.count(), 0);
    for (code, result) in [
        (
            "return JSON.parse(JSON.stringify([9007199254740993n]))[0] + ''",
            json!("9007199254740993"),
        ),
        (
            "return new Map([[{ a: 1 }, 1], [{ a: 2 }, 2]])",
            json!([[{ "a": 1 }, 1], [{ "a": 2 }, 2]]),
        ),
        (
            "async function main() { return 7 }\nmain().catch(console.error)",
            json!(7),
        ),
        (
            "return (await Promise.all([{ id: 1 }].map(tools.api__re_fund))).length",
            json!(1),
        ),
    ] {
        assert_eq!(run(&session, code).await.done()["result"], result);
    }
}
