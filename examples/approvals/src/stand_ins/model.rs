//! A scripted model that speaks as Anthropic's Messages API does.

use toolwire::{Value, json};

/// The blocks of the next reply: four calls for a message, and for their results a text that quotes each.
pub fn reply(messages: &[Value]) -> Vec<Value> {
    if let Some(results) = messages
        .last()
        .and_then(|message| message["content"].as_array())
    {
        return results
            .iter()
            .map(|result| json!({ "type": "text", "text": result["content"] }))
            .collect();
    }
    let call = |id: &str, name: &str, input: Value| json!({ "type": "tool_use", "id": id, "name": "connection_call", "input": { "name": name, "input": input } });
    let refund = |id, order, amount| {
        call(
            id,
            "payments__refund",
            json!({ "body": { "order": order, "amount": amount } }),
        )
    };
    vec![
        call("call_0", "help__terms", json!({})),
        refund("call_1", "A-17", 40),
        refund("call_2", "B-52", 300),
        refund("call_3", "C-99", 900),
    ]
}
