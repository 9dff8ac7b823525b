#[toolwire::connection(
    spec = "payments.yaml",
    description = "Payments and refunds.",
    base_url = crate::service::url(""),
    auth = Auth::oauth(OAuth::authorization_code("agent", url("/authorize"), url("/token"))),
    approval = Approval::writes().responders(is_manager),
    headers("X-Approved-By" = |context| context.approver().map(|approver| approver.id().to_owned())),
)]
mod payments {
    use toolwire::auth::OAuth;
    use toolwire::{Approval, Auth, Context};

    use crate::service::url;

    fn is_manager(context: Context) -> bool {
        context.approver().is_some_and(|approver| approver.attribute("role") == Some("manager"))
    }
}
