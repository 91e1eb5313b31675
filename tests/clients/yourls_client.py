"""Drives a running Linklet with two YOURLS clients from PyPI: one uses GET, one POST.

Usage: python yourls_client.py BASE_URL SIGNATURE
"""

import sys
import unittest

import pyourls3
import yourls


def main(base_url: str, signature: str) -> None:
    check = unittest.TestCase()
    client = yourls.YOURLSClient(f"{base_url}/yourls-api.php", signature=signature)

    made = client.shorten("https://example.com/a?b=1&c=2", keyword="fair", title="Fair")
    check.assertEqual((made.keyword, made.title), ("fair", "Fair"))
    check.assertEqual(client.expand("fair"), "https://example.com/a?b=1&c=2")
    check.assertEqual(client.expand(made.shorturl), made.url)
    check.assertEqual(client.url_stats("fair").date, made.date)
    newest = client.shorten("https://example.com/second")
    links, totals = client.stats(filter="last", limit=2)
    check.assertEqual([link.url for link in links], [newest.url, made.url])
    check.assertEqual(totals, client.db_stats())
    check.assertEqual((totals.total_links, totals.total_clicks), (2, 0))

    with check.assertRaises(yourls.YOURLSKeywordExistsError):
        client.shorten("https://example.com/other", keyword="fair")
    with check.assertRaises(yourls.YOURLSNoURLError):
        client.shorten("")
    with check.assertRaises(yourls.YOURLSNoLoopError):
        client.shorten(made.shorturl)
    with check.assertRaises(yourls.YOURLSHTTPError):
        client.expand("missing")
    with check.assertRaises(yourls.YOURLSHTTPError):
        yourls.YOURLSClient(f"{base_url}/yourls-api.php", signature="wrong").db_stats()

    poster = pyourls3.Yourls(base_url, key=signature)
    short_url = poster.shorten("https://example.com/posted", title="Posted")["shorturl"]
    check.assertEqual(poster.expand(short_url), "https://example.com/posted")
    check.assertEqual(poster.url_stats(short_url)["title"], "Posted")
    check.assertEqual(int(poster.stats()["total_links"]), 3)
    with check.assertRaises(pyourls3.exceptions.Pyourls3APIError):
        poster.expand("missing")


if __name__ == "__main__":
    main(*sys.argv[1:])
