//! Just enough of the world around the service for the story. Copy none of it.

pub mod login;
pub mod model;
pub mod payments;
