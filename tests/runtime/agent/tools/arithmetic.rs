use toolwire::{Approval, Context};

/// Divides two whole numbers.
#[toolwire::tool(read_only = true, approval = Approval::writes())]
pub fn divide(
    /// What is divided.
    dividend: i64,
    divisor: i64,
) -> toolwire::Result<i64> {
    dividend.checked_div(divisor).ok_or_else(|| "the divisor is zero".into())
}

/// Says who is asking.
#[toolwire::tool(approval = Approval::always())]
pub async fn who(context: Context) -> Option<String> {
    context.user().map(|user| user.id().to_owned())
}
