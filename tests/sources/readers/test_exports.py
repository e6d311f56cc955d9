"""Small files in the layouts that common services export."""

import json
from math import inf


def bounds(parsed):
    data = parsed.observations
    return list(zip(data.lower.tolist(), data.upper.tolist(), strict=True))


def test_jira_csv(read):
    content = (
        "Summary,Issue key,Issue Type,Sprint,Sprint,Created,Resolved,Description\r\n"
        '"Crash, on ""save""",A-1,Bug,S1,S2,05/Jan/26 11:00 PM,06/Jan/26 12:30 AM,"Steps:\n1. save"\r\n'
        "Export,A-2,Story,S2,,06/Jan/26 12:00 PM,,\r\n"
        "Typo,A-3,Bug,,,06/Jan/26 1:00 PM,06/Jan/26 3:00 PM,\r\n"
    )
    parsed = read(content, start="Created", end="Resolved", by="Issue Type", unit="hours")
    assert (bounds(parsed), parsed.groups.names) == ([(1.5, 1.5), (3, inf), (2, 2)], ("Bug", "Story"))


def test_jira_rest(read):
    times = [("2026-03-28T12:00:00.000+0100", "2026-03-29T12:00:00.000+0200"), ("2026-03-29T11:00:00.000+0200", None)]
    issues = [
        {"fields": {"created": start, "resolutiondate": end, "issuetype": {"name": "Bug"}, "labels": []}}
        for start, end in times
    ]
    columns = {"start": "fields.created", "end": "fields.resolutiondate", "by": "fields.issuetype.name"}
    assert bounds(read(json.dumps({"total": 2, "issues": issues}), **columns, unit="hours")) == [(23, 23), (1, inf)]


def test_github_issues(read):
    times = [("2026-01-01T00:00:00Z", "2026-01-04T00:00:00Z"), ("2026-01-02T00:00:00Z", None)]
    issues = [{"createdAt": start, "closedAt": end} for start, end in times]
    assert bounds(read(json.dumps(issues), start="createdAt", end="closedAt")) == [(3, 3), (2, inf)]


def test_github_runs(read):
    runs = [
        {"startedAt": f"2026-01-01T10:{start}:00Z", "updatedAt": f"2026-01-01T10:{end}:00Z", "status": status}
        for start, end, status in [("00", "12", "completed"), ("05", "06", "in_progress"), ("20", "20", "queued")]
    ]
    parsed = read(json.dumps(runs), start="startedAt", end="updatedAt", event="status")
    assert (bounds(parsed), parsed.unit) == ([(12, 12), (15, inf), (0, inf)], "minutes")


def test_incidents_with_a_column_of_seconds_say_that_open_ones_are_missing(read):
    content = (
        "id,created_on,resolved_on,seconds_to_resolve\n"
        "P1,2026-01-01T10:00:00-08:00,2026-01-01T10:30:00-08:00,1800\nP2,2026-01-01T10:10:00-08:00,,\n"
    )
    assert bounds(read(content, start="created_on", end="resolved_on")) == [(30, 30), (20, inf)]
    parsed = read(content, value="seconds_to_resolve", unit="minutes")
    assert bounds(parsed) == [(30, 30)]
    assert any("still running" in note for note in parsed.notes)
