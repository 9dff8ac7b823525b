mod answers;
mod formats;
mod policies;
mod replicas;
mod stores;
