"""Parses OpenMetrics from stdin, and prints each metric's sum over its labels as JSON."""

import json
import sys
from collections import defaultdict

from prometheus_client.openmetrics.parser import text_string_to_metric_families

sums: defaultdict[str, float] = defaultdict(float)
for family in text_string_to_metric_families(sys.stdin.read()):
    for sample in family.samples:
        sums[sample.name] += sample.value
json.dump(sums, sys.stdout)
