mod clients;
mod conformance;
mod faults;
mod listing;
mod real_servers;
mod sign_in;
mod transports;
