//! Tests that drive the built binary.

mod api_access;
mod api_blanks;
mod api_bodies;
mod api_mapping;
mod api_menu;
mod api_model;
mod api_requests;
mod api_responses;
mod api_schemas;
mod api_support;
mod cli_call;
mod cli_dev;
mod cli_init;
mod cli_install;
mod cli_new;
mod core_arguments;
mod core_authors;
mod core_client;
mod core_connections;
mod core_http;
mod core_mcp;
mod core_metadata;
mod core_questions;
mod core_schemas;
mod core_settings;
mod core_shapes;
mod core_stdio;
mod core_streams;
mod layers;
mod library;
mod manual;
#[cfg(unix)]
mod mount_calls;
mod mount_import;
#[cfg(unix)]
mod mount_lifecycle;
#[cfg(unix)]
mod mount_support;
mod playground;
mod released;
#[cfg(unix)]
mod scripts_commands;
#[cfg(unix)]
mod scripts_files;
#[cfg(unix)]
mod scripts_jobs;
#[cfg(unix)]
mod scripts_support;
mod support;
#[cfg(unix)]
mod team_audit;
mod team_identity;
mod team_insight;
mod team_limits;
mod team_oauth;
mod team_rights;
mod team_roles;
mod team_shutdown;
mod team_support;
mod toolbox_calculator;
mod toolbox_edit;
mod toolbox_fetch;
mod toolbox_files;
mod toolbox_large_files;
mod toolbox_machine;
mod toolbox_names;
mod toolbox_pages;
mod toolbox_paths;
mod toolbox_rearrange;
mod toolbox_search;
mod toolbox_site;
mod toolbox_support;
