import pytest

from whenabouts import Schedule

# A rule, then its English and its Russian, with a blank line between cases.
CASES = """
Mon-Thu
Monday to Thursday
с понедельника по четверг

weekends
at weekends
по субботам и воскресеньям

working days
on weekdays
по будням

every 21 days
every 21 days
каждый 21 день

every other Friday
every other Friday
по пятницам раз в две недели

every 5 weeks on Tue, Thu
every 5 weeks on Tuesdays and Thursdays
каждые 5 недель по вторникам и четвергам

every 3 months on the 15th
every 3 months on the 15th
каждые 3 месяца 15-го числа

the 1st and 22nd of the month
on the 1st and 22nd of the month
1-го и 22-го числа месяца

the 12th and the last day of the month
on the 12th and on the last day of the month
12-го числа и в последний день месяца

the 31st of the month
on the 31st of the month (the last day, in a shorter month)
31-го числа месяца (если такого числа нет — в последний день месяца)

second Tuesday of the month
on the second Tuesday of the month
во второй вторник месяца

first and third Wednesday of the month
on the first and third Wednesday of the month
в первую и третью среду месяца

last Sunday of the quarter
on the last Sunday of the quarter
в последнее воскресенье квартала

3rd last Friday of the year
on the 3rd-to-last Friday of the year
в 3-ю с конца пятницу года

every year on 8 Mar
every year on 8 March
каждый год 8 марта

every 5 years on the last Monday of May
every 5 years on the last Monday of May
каждые 5 лет в последний понедельник мая

10th business day of the quarter
on the 10th working day of the quarter
в 10-й рабочий день квартала

1 random day a year
on one random day a year
в один случайный день в год

3 random days a week
on 3 random days a week
в 3 случайных дня в неделю

5 random days a month
on 5 random days a month
в 5 случайных дней в месяц

FREQ=MONTHLY;BYDAY=-1FR
on the last Friday of the month
в последнюю пятницу месяца

FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13
on the 13th of the month, but only on Fridays
13-го числа месяца, но только по пятницам

FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1
on weekdays, only the last of those days in each month
по будням, из этих дней только последний за месяц

FREQ=YEARLY;INTERVAL=2;BYMONTH=11;BYDAY=4TH;COUNT=5
every 2 years on the fourth Thursday of the month in November, on 5 days in all
каждые 2 года в четвёртый четверг месяца в ноябре, всего 5 дней

FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO;UNTIL=20901231
on Mondays in the 20th week of the year, until 2090-12-31
по понедельникам в 20-ю неделю года, по 2090-12-31
"""


def described(**options):
    schedule = Schedule(timezone="UTC", **options)
    return [schedule.describe(language).removesuffix(" (UTC)") for language in ("en", "ru")]


@pytest.mark.parametrize(
    ("rule", "english", "russian"), [case.splitlines() for case in CASES.strip().split("\n\n")]
)
def test_a_day_rule_reads_as_a_sentence(rule, english, russian):
    assert described(on_days=rule, daily="09:00") == [f"at 09:00 {english}", f"в 09:00 {russian}"]


def test_working_days_name_the_calendar_that_counts_them():
    assert described(on_days="last working day of the month", daily="09:00", calendar="US") == [
        "at 09:00 on the last working day of the month in the US calendar",
        "в 09:00 в последний рабочий день месяца по календарю US",
    ]


def test_a_day_off_is_either_left_out_or_moved():
    rent = {"on_days": "the 1st of the month", "daily": "08:00", "calendar": "DE"}
    assert described(**rent)[0] == "at 08:00 on the 1st of the month, only on DE working days"
    assert described(**rent, roll="next") == [
        "at 08:00 on the 1st of the month, "
        "moved from a day off to the next working day in the DE calendar",
        "в 08:00 1-го числа месяца, "
        "с переносом с нерабочего дня на следующий рабочий по календарю DE",
    ]


def test_a_pair_names_its_days():
    english, _ = described(on_days="every other Friday", checkin="07:30..08:10")
    assert "check-out 16:30–17:10 every other Friday, session" in english
