#[toolwire::connection(
    spec = "payments.yaml",
    description = "Payments and refunds.",
    base_url = url(""),
    auth = Auth::oauth(OAuth::authorization_code("agent", url("/authorize"), url("/token"))),
    approval = Approval::writes().prompt("Send this refund?").responders(is_manager),
    headers("X-Approved-By" = |context| context.approver().map(|approver| approver.id().to_owned())),
)]
mod payments {
    use toolwire::auth::OAuth;
    use toolwire::{Approval, Auth, Context};

    fn url(path: &str) -> String {
        std::env::var("PAYMENTS_URL").unwrap_or_default() + path
    }

    fn is_manager(context: Context) -> bool {
        context.approver().is_some_and(|approver| approver.attribute("role") == Some("manager"))
    }
}
