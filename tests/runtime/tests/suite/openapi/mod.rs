mod inputs;
mod properties;
mod requests;
mod responses;
mod sending;
mod typed;
