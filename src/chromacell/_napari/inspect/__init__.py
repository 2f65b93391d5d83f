"""The widget "Inspect cells": find, check, correct, type and export cells."""
