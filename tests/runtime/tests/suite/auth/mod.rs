mod connect;
mod isolation;
mod oauth;
mod placing;
mod providers;
mod service_accounts;
mod sign_in;
mod tokens;
