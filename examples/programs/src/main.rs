//! "Refund every late order", done with a call for each and with one program. A script stands in for the model.

mod shop;

use shop::Shop;
use toolwire::model::ToolDefinition;
use toolwire::{ModelOutput, Session, ToolCall, Value, json};

toolwire::include_connections!();

const PROGRAM: &str = "const orders = await tools.shop__listOrders.all({});
const late = orders.filter(order => order.days_late > 0);
const refunds = await Promise.all(late.map(order => tools.shop__refundOrder({ order_id: order.id })));
return { refunded: refunds.length, cents: refunds.reduce((sum, refund) => sum + refund.body.cents, 0) };";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut chat = Chat::start(ToolDefinition::fixed()).await?;
    for refund in late_orders(&mut chat).await {
        chat.turn([refund]).await;
    }
    chat.report("One call in each turn");

    let mut chat = Chat::start(ToolDefinition::fixed()).await?;
    let refunds = late_orders(&mut chat).await;
    chat.turn(refunds).await;
    chat.report("All the refunds in one turn");

    let mut chat =
        Chat::start([ToolDefinition::fixed(), vec![ToolDefinition::program()]].concat()).await?;
    let results = chat
        .turn([ToolCall::new("connection_run", json!({ "code": PROGRAM }))])
        .await;
    chat.report("One program");
    println!("The program gave the model {}", results[0]);
    Ok(())
}

/// Reads the whole list, and gives a call for each order that is late.
async fn late_orders(chat: &mut Chat) -> Vec<ToolCall> {
    let list = json!({ "name": "shop__listOrders", "all": true });
    let orders = chat
        .turn([ToolCall::new("connection_call", list)])
        .await
        .remove(0);
    let late = orders["body"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|order| order["days_late"] != 0);
    let refund = |order: &Value| json!({ "name": "shop__refundOrder", "input": { "order_id": order["id"] } });
    late.map(|order| ToolCall::new("connection_call", refund(order)))
        .collect()
}

/// A conversation with a shop of its own. It counts what passes between the model and the tools.
struct Chat {
    shop: Shop,
    session: Session,
    turns: usize,
    /// The bytes of the tools' definitions, and of all calls and results so far.
    context: usize,
    results: usize,
    /// A model reads its whole context again in each turn.
    read: usize,
}

impl Chat {
    /// Each way begins with the same search.
    async fn start(tools: Vec<ToolDefinition>) -> Result<Self, Box<dyn std::error::Error>> {
        let shop = Shop::start().await?;
        let builder =
            connections::registry().configure("shop", |connection| connection.base_url(&shop.url));
        let session = builder
            .programs(ModelOutput::offload())
            .build()?
            .session("chat-1")
            .user("user-1");
        let context = json!(tools).to_string().len();
        let mut chat = Self {
            shop,
            session,
            turns: 0,
            context,
            results: 0,
            read: 0,
        };
        chat.turn([ToolCall::new(
            "connection_search",
            json!({ "query": "refund late orders" }),
        )])
        .await;
        Ok(chat)
    }

    /// One reply of the model's, and the results of its calls.
    async fn turn(&mut self, calls: impl IntoIterator<Item = ToolCall>) -> Vec<Value> {
        (self.turns, self.read) = (self.turns + 1, self.read + self.context);
        let mut results = Vec::new();
        for call in calls {
            self.context += call.input.to_string().len();
            let result = self.session.call(call).await.to_model();
            let bytes = result.to_string().len();
            (self.context, self.results) = (self.context + bytes, self.results + bytes);
            results.push(result);
        }
        results
    }

    /// A last turn gives the user the answer.
    fn report(&self, way: &str) {
        let (refunds, turns, read) = (
            self.shop.refunds(),
            self.turns + 1,
            self.read + self.context,
        );
        println!(
            "{way}: {refunds} refunds in {turns} turns; {} bytes of results, {read} bytes read",
            self.results
        );
    }
}
