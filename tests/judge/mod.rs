mod approval;
mod claims;
mod command;
mod corpus;
mod field_reports;
mod integrity;
mod routing;
mod signals;
