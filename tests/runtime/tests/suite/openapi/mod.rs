mod bodies;
mod inputs;
mod properties;
mod requests;
mod reserved;
mod responses;
mod sending;
mod typed;
