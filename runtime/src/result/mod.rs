//! From a backend's reply to a call's result: further pages, masking, and then shaping for the model.

mod compact;
mod join;
mod links;
mod offloaded;
mod pager;
mod reader;
mod select;
mod shape;
mod whole_list;

use crate::base::{Reply, run_blocking_if};
use crate::{Context, Result};
pub(crate) use offloaded::{KEEPING_TIME, forget};
pub(crate) use pager::{Pager, Read, handle_in};
pub(crate) use reader::{READ_TOOL, reader};
#[cfg(feature = "programs")]
pub(crate) use shape::offload;
pub(crate) use shape::{Shaping, shape};
pub(crate) use whole_list::{refusal, whole_list};

/// Takes the call's secrets out of the reply.
pub(crate) async fn mask(context: &Context, mut reply: Reply) -> Result<Reply> {
    let mask = context.mask().clone();
    run_blocking_if(reply.is_large(), move || {
        mask.reply(&mut reply);
        reply
    })
    .await
}
