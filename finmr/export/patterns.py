"""Regular expressions for lower-case text, in the syntax that SQL and PMML engines share."""

NUMBER_PATTERN = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,4})?"
DECIMAL_PATTERN = "([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)([.][0-9]*)?"
TIME_PATTERN = (
    "([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)? ?(z|[-+][0-9]{2}(:?[0-9]{2})?)?"
)
