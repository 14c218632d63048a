"""What is to be predicted: events beside their targets, and the part of them that is set aside."""
