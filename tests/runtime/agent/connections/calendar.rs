#[toolwire::connection(
    spec = "calendar.yaml",
    description = "A calendar with some of its tools typed.",
    typed = ["events/*"],
    typed_errors = true,
    formats("date-time" = Timestamp, uuid = uuid::Uuid),
)]
mod calendar {
    use jiff::Timestamp;
}
