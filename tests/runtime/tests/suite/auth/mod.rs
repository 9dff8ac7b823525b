mod connect;
mod isolation;
mod oauth;
mod sign_in;
mod tokens;
