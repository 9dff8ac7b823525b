mod confined;
mod dialects;
mod gateway;
mod output;
mod rig;
mod search;
