"""Lists the formats in which HTTP traffic is logged. A dump's own lines, such as headers, are read alike in all."""

from pipeline.scan.traffic.formats.aws import AWS_DUMPS, AWS_FIELDS
from pipeline.scan.traffic.formats.azure import AZAPI, AZUREAD, AZURERM
from pipeline.scan.traffic.formats.clients import DATABRICKS, OPENSTACK
from pipeline.scan.traffic.formats.transports import HTTP_DUMPS, RETRYABLEHTTP, SDK_DUMPS, SDK_FIELDS

# A record is read by the first wording that fits it, so the loosest come last.
_PARTICULAR = (AWS_FIELDS, AWS_DUMPS, SDK_DUMPS, SDK_FIELDS, AZURERM, AZUREAD, AZAPI, RETRYABLEHTTP, OPENSTACK)
FORMATS = {form.name: form for form in (*_PARTICULAR, HTTP_DUMPS, DATABRICKS)}
