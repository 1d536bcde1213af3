"""Prints OTLP requests as JSON, by OpenTelemetry's own definitions. It runs in the Python that has those.

Its input is a line for each request: the signal, and the bytes in hexadecimal.
"""
import json
import sys

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

for line in sys.stdin:
    signal, digits = line.split()
    request = {"metrics": ExportMetricsServiceRequest, "logs": ExportLogsServiceRequest}[signal]()
    request.ParseFromString(bytes.fromhex(digits))
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size, "a field has a number or a type that OTLP does not define"
    print(json.dumps(MessageToDict(request, preserving_proto_field_name=True)))
