"""Everything that depends on the classifier family, behind `ClassifierSpec`."""
